#include "decode/text/record_assembler.h"

#include <algorithm>
#include <utility>

#include "decode/text/numbers.h"
#include "decode/text/streams.h"
#include "util/hash.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr int kMostJoins = 4;
constexpr std::int64_t kRecordsToSettle = 3;

// Evaluation and data loading draw bars too. Until the training bar is known, it is the one that
// is still running when a record is printed.
std::optional<ProgressFrame> training_frame(const ProcessOutput& stream) {
  return stream.frame ? stream.frame : stream.other_frame;
}

// A later launch in the same log may count to another total. Its bar is known by a record being
// written through it while it runs, and the last frame of the bar before it then says nothing.
void prefer_running_bar(ProcessOutput& stream) {
  const std::optional<ProgressFrame>& other = stream.other_frame;
  if (stream.other_is_latest && other && other->step > 0 && other->step < other->total)
    stream.frame.reset();
}

std::optional<double> heading_epoch(const ProcessOutput& stream, const Source& source) {
  return stream.epoch && stream.epoch_format == source.name ? stream.epoch : std::nullopt;
}

LogTime past_new_year(LogTime time, std::optional<LogTime>& latest) {
  namespace chrono = std::chrono;
  while (latest && *latest - time > chrono::days(180)) {
    const auto day = chrono::floor<chrono::days>(time);
    const LogTime later =
        chrono::local_days(chrono::year_month_day(day) + chrono::years(1)) + (time - day);
    if (has_year(later)) break;
    time = later;
  }
  return *(latest = time);
}

}  // namespace

RecordAssembler::RecordAssembler(const Catalog& catalog, RecordReader& reader, ParserState& state,
                                 LineSink& sink)
    : catalog_(catalog), reader_(reader), state_(state), sink_(sink) {
  choose_usual_format();
}

[[gnu::flatten]] void RecordAssembler::add_record(ProcessOutput& stream, const Found& found,
                                                  RecordReader::Result& result, Beside beside) {
  const RecordRule& rule = *found.entry.record;
  stream.loose.text.clear();
  const bool is_whole = !rule.redrawn && !rule.step_from_bar && !result.record.cut;
  if (is_whole && !stream.held && result.validation == nullptr)
    return deliver(stream, found, result, std::nullopt);
  hold_or_deliver(stream, found, result, beside);
}

[[gnu::noinline]] void RecordAssembler::hold_or_deliver(ProcessOutput& stream, const Found& found,
                                                        RecordReader::Result& result,
                                                        Beside beside) {
  const RecordRule& rule = *found.entry.record;
  Position position = result.record.position;
  if (rule.redrawn && !position.epoch) position.epoch = heading_epoch(stream, *found.entry.format);
  if (result.validation != nullptr && !result.record.cut)
    add_new_validation(stream, found, result, position);
  if (rule.redrawn && stream.drawn == position) return;
  const bool wants_step = rule.step_from_bar && !position.step && rule.kind == RecordKind::kTrain;
  if (wants_step && stream.held && !stream.held->cut) {
    // Records with no frame between them came out of a buffer late: the bar says nothing of them.
    release(stream, std::nullopt);
    stream.frame = stream.other_frame = std::nullopt;
  }
  if (wants_step && beside == Beside::kProgressFrame) prefer_running_bar(stream);
  const auto frame = wants_step ? training_frame(stream) : std::nullopt;
  const bool holds = result.record.cut || rule.redrawn || frame;
  if (!holds && !stream.held) return deliver(stream, found, result, std::nullopt);

  HeldRecord next{.from_head = {std::string(found.text), found.line, found.prefix},
                  .format = found.entry.format->name,
                  .rule = &rule,
                  .position = position,
                  .cut = result.record.cut,
                  .own_length = found.text.size()};
  if (stream.held && rule.redrawn && stream.held->position == position) stream.held.reset();
  release(stream);
  if (frame && beside == Beside::kProgressFrame) next.position.step = frame->step;
  stream.held = std::move(next);
  state_.holds_no_record = false;
  if (!holds) release(stream);
}

// Values that first show at a new count were worked out before it. Unchanged ones are new only
// where the trainer has been busy, and then draws the same count again.
void RecordAssembler::add_new_validation(ProcessOutput& stream, const Found& found,
                                         const RecordReader::Result& result,
                                         const Position& position) {
  const std::span<const double> values(result.validation_values.data(),
                                       result.validation_values.size());
  const std::uint64_t hash =
      stable_hash({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  const bool again = std::exchange(stream.busy_since_shown, false) && stream.drawn == position;
  if (std::exchange(stream.validation_shown, hash) == hash && !again) return;
  const Position before = stream.held ? stream.held->position : stream.drawn;
  if (before != position) release(stream);
  RecordReader::Result validation;
  validation.rank = result.rank;
  validation.time = result.time;
  validation.record.source = result.record.source;
  validation.record.position = is_before(before, position) ? before : position;
  validation.record.layout = result.validation;
  validation.record.values = values;
  deliver(stream, found, validation, std::nullopt);
}

bool RecordAssembler::add_message(const Found& found, const Match& match) {
  const MessageRule& rule = *found.entry.message;
  ProcessOutput& stream = stream_of(state_, found.prefix);
  stream.loose.text.clear();
  if (!rule.follows.empty() && stream.awaited.erase(rule.name) == 0) return false;
  if (!rule.followers.empty()) stream.awaited.insert(rule.followers.begin(), rule.followers.end());
  if (rule.kind == EventKind::kBusy) stream.busy_since_shown = true;
  const auto step = counter_of(match[Group::kStep]);
  if (rule.kind == EventKind::kProgress) {
    note_frame(stream, {step.value_or(0), counter_of(match[Group::kTotal]).value_or(0)});
  } else if (stream.held && rule.kind != EventKind::kRoutine) {
    // A message on the other stream can land between a record's head and its values.
    RecordReader::Result result;
    if (!reread(*stream.held, result) || result.has_values()) release(stream);
  }
  if (rule.kind == EventKind::kIdentity || rule.kind == EventKind::kNode ||
      rule.kind == EventKind::kSetting) {
    learn_identity(state_, stream, rule, match, found.prefix);
  }
  Message message;
  fill(message, stream, found);
  // Trainers are built on one another, so one's fatal message holds in another's log.
  if (rule.kind == EventKind::kFatal && usual_ != nullptr && usual_ != found.entry.format)
    message.source = nullptr;
  // Skips are weighed against records, so they must be the same worker's.
  if (rule.kind == EventKind::kSkip && !message.worker.rank && stream.record_rank >= 0)
    message.worker.rank = stream.record_rank;
  if (!match[Group::kTime].empty()) {
    if (const auto time = parse_log_time(match[Group::kTime])) message.time = time;
  }
  message.position = {value_of(match[Group::kEpoch]), step};
  if (!(message.position.epoch.value_or(0) < 1e15)) message.position.epoch.reset();
  if (rule.kind == EventKind::kSetting && message.position.epoch) {
    stream.epoch = message.position.epoch;
    stream.epoch_format = found.entry.format->name;
    stream.steps_in_epoch = 0;
  }
  message.format = found.entry.format;
  message.rule = &rule;
  message.match = &match;
  sink_.on_message(message);
  return true;
}

bool RecordAssembler::continue_record(ProcessOutput& stream, std::string_view text,
                                      const LinePrefix& prefix) {
  if (!stream.held || !stream.held->cut || prefix.starts_line) return false;
  HeldRecord& held = *stream.held;
  const auto entry = rule_of(held);
  if (!entry || held.from_head.text.size() + text.size() > kMaxLineBytes) return false;
  const auto& continued_by = entry->record->continued_by;
  if (continued_by) {
    Match match;
    text = trimmed(text);
    if (!continued_by->find(text, 0, match)) return false;
    held.from_head.text += ", ";
    text.remove_prefix(match.end);
  }
  held.from_head.text += text;
  RecordReader::Result result;
  held.cut = !reread(held, result) || result.record.cut;
  const bool belongs = !held.cut || continued_by || held.from_head.prefix.or_default().tears;
  if (belongs) held.own_length = held.from_head.text.size();
  if (!held.cut || ++held.joins == kMostJoins) release(stream);
  return belongs;
}

void RecordAssembler::add_whole_record(const Found& found, RecordReader::Result& result) {
  ProcessOutput& stream = stream_of(state_, found.prefix);
  release(stream);
  deliver(stream, found, result, std::nullopt);
}

[[gnu::noinline]] void RecordAssembler::pass_over(std::int64_t line, std::string_view text) {
  ++state_.input.unrecognised_lines;
  sink_.on_unrecognised(line, text);
  HeldText& example = state_.example;
  if (usual_ == nullptr &&
      (example.text.empty() || (mentions_loss(text) && !mentions_loss(example.text)))) {
    example = {shortened(text, 200), line};
  }
}

bool RecordAssembler::has_bar(const LinePrefix& prefix) {
  return training_frame(stream_of(state_, prefix)).has_value();
}

void RecordAssembler::release(ProcessOutput& stream) {
  // With no frame after it, only one on the record's own line is known to be fresh.
  if (stream.held)
    release(stream, stream.held->position.step ? training_frame(stream) : std::nullopt);
}

void RecordAssembler::release(ProcessOutput& stream, std::optional<ProgressFrame> frame) {
  if (!stream.held) return;
  HeldRecord held = *std::exchange(stream.held, std::nullopt);
  held.from_head.text.resize(held.own_length);
  const auto entry = rule_of(held);
  RecordReader::Result result;
  if (!reread(held, result) || !result.has_values()) {
    return pass_over(held.from_head.line, held.from_head.text);
  }
  if (entry->record->redrawn) stream.drawn = held.position;
  if (!entry->record->step_from_bar || result.record.position.step) frame.reset();
  deliver(stream,
          {*entry, held.from_head.prefix.or_default(), held.from_head.line, held.from_head.text},
          result, frame);
}

std::optional<Catalog::Entry> RecordAssembler::rule_of(const HeldRecord& held) {
  const Format* format = catalog_.find(held.format);
  if (format == nullptr) return std::nullopt;
  if (held.rule != nullptr) return Catalog::Entry{.format = format, .record = held.rule};
  // It was saved, and the parser files may have changed since.
  const std::string_view text = std::string_view(held.from_head.text).substr(0, held.own_length);
  for (const RecordRule& rule : format->records) {
    const Catalog::Entry entry{.format = format, .record = &rule};
    Match head;
    RecordReader::Result result;
    if (rule.pattern.match_at(text, 0, head) &&
        reader_.read(entry, head, text.substr(head.end), result))
      return entry;
  }
  return std::nullopt;
}

bool RecordAssembler::reread(const HeldRecord& held, RecordReader::Result& result) {
  const auto entry = rule_of(held);
  const std::string_view text = held.from_head.text;
  Match head;
  return entry && entry->record->pattern.match_at(text, 0, head) &&
         reader_.read(*entry, head, text.substr(head.end), result);
}

void RecordAssembler::deliver(ProcessOutput& stream, const Found& found,
                              RecordReader::Result& result,
                              const std::optional<ProgressFrame>& frame) {
  Record& record = result.record;
  // Until a loss has been a number, a null one may be a field that this job does not fill.
  if (result.null_loss && !state_.records_by_format.contains(record.source->name)) {
    return pass_over(found.line, found.text);
  }
  if (!record.position.epoch && stream.epoch)
    record.position.epoch = heading_epoch(stream, *record.source);
  if (frame) {
    record.position.step = frame->step;
    record.step_from_bar = true;
    stream.training_total = frame->total;
    stream.frame = stream.other_frame = std::nullopt;
  }
  if (result.rank || result.time || result.world) {
    LinePrefix prefix = found.prefix;
    if (result.rank) prefix.own_rank = prefix.rank_from(result.rank);
    if (result.rank) {
      const bool same = !stream.record_rank || stream.record_rank == prefix.own_rank;
      stream.record_rank = same ? prefix.own_rank : -1;
    }
    if (result.world) prefix.world = prefix.rank_from(result.world);
    if (result.time) prefix.time = result.time;
    fill(record, stream, {found.entry, prefix, found.line, found.text});
    record.worker.host = found.prefix.own_host.empty() ? found.prefix.host : found.prefix.own_host;
  } else {
    fill(record, stream, found);
  }
  if (result.over_limit) ++state_.input.over_limit_lines;
  // Validation lines are too alike among trainers to tell which one this is.
  if (record.layout->kind != RecordKind::kValidation) {
    count(*found.entry.format);
    state_.last_record_line = found.line;
    state_.last_record_guessed = record.source->guessed;
  }
  sink_.on_record(record);
}

void RecordAssembler::note_frame(ProcessOutput& stream, const ProgressFrame& frame) {
  const auto entry = stream.held && !stream.held->cut ? rule_of(*stream.held) : std::nullopt;
  if (entry && entry->record->step_from_bar) {
    // A record written through the bar clears it and redraws it, and only then is its count fresh.
    const std::optional<ProgressFrame>& other = stream.other_frame;
    if (other && other->total == frame.total && other->step <= frame.step)
      prefer_running_bar(stream);
    const auto before = training_frame(stream);
    const bool redrawn = !stream.held->position.step && before && before->total == frame.total;
    release(stream, redrawn ? frame : before);
  }
  stream.other_is_latest = frame.total != stream.training_total;
  if (!stream.other_is_latest) {
    stream.frame = frame;
  } else if (frame.step < frame.total || !stream.other_frame ||
             stream.other_frame->total == frame.total) {
    stream.other_frame = frame;
  }
}

void RecordAssembler::fill(Entry& entry, ProcessOutput& stream, const Found& found) {
  entry.source = found.entry.format->is_common() ? nullptr : found.entry.format;
  find_worker(state_, stream, found.prefix, entry.worker);
  entry.time = found.prefix.time;
  if (entry.time && !has_year(*entry.time)) {
    entry.time = past_new_year(*entry.time, state_.yearless_time);
  }
  entry.line = found.line;
  entry.text = found.text;
  if (found.prefix.over_limit) ++state_.input.over_limit_lines;
}

void RecordAssembler::count(const Format& format) {
  if (&format == usual_ && (settled_ || format.guessed)) {
    ++*usual_count_;
    return;
  }
  ++state_.records_by_format[format.name];
  choose_usual_format();
}

[[gnu::noinline]] void RecordAssembler::choose_usual_format() {
  std::int64_t best = 0;
  for (auto& [name, records] : state_.records_by_format) {
    const Format* format = catalog_.find(name);
    if (format == nullptr || format->weight_of(records) <= best) continue;
    best = format->weight_of(records);
    usual_ = format;
    usual_count_ = &records;
    settled_ = !format->guessed && records >= kRecordsToSettle;
  }
}

}  // namespace nanwatch
