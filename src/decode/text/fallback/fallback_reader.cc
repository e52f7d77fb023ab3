#include "decode/text/fallback/fallback_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decode/text/fallback/first_record.h"
#include "decode/text/fallback/table.h"
#include "decode/text/fallback/trial.h"
#include "decode/text/fallback/unread_lines.h"
#include "decode/text/numbers.h"
#include "decode/text/streams.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostLossNames = 64;
constexpr std::size_t kMaxTrialLineBytes = 8192;

std::string loss_name_of(const RecordReading& reading) {
  return std::string(reading.result.record.metric(reading.result.record.layout->primary));
}

}  // namespace

FallbackReader::Outcome FallbackReader::take(std::string_view text, const LinePrefix& prefix,
                                             const Line& line, RecordReading* first) {
  const bool settled = assembler_.format_is_settled();
  if (settled && !mentions_loss(text)) {
    return state_.open_blocks > 0 && blocks_.add(text, prefix) ? Outcome::kRead : Outcome::kUnread;
  }
  const auto row = row_with_names(stream_of(state_, prefix).columns, text);
  if ((row && take_record(Rules::kWithPosition, *row, prefix, line)) ||
      (first != nullptr ? take_reading(Rules::kWithPosition, *first, text, prefix, line)
                        : take_frames(text, prefix, line)))
    return Outcome::kRead;
  const LineShapes& shapes = catalog_.line_shapes();
  if (!settled && shapes.table_header && shapes.table_header->found_in(text)) {
    stream_of(state_, prefix).columns = table_columns(text);
    return Outcome::kRead;
  }
  if (!settled && take_heading(text, prefix, line)) return Outcome::kHeading;
  if (blocks_.add(text, prefix)) return Outcome::kRead;
  // Beside lines that give their step, those that give none are details or summaries.
  if (!settled && state_.fallback.lines_with_step == 0 &&
      take_record(Rules::kRepeated, text, prefix, line))
    return Outcome::kRead;
  note_unread(state_, shapes, line.number, text);
  return Outcome::kUnread;
}

bool FallbackReader::take_alone(RecordReading& first, std::string_view text,
                                const LinePrefix& prefix, const Line& line) {
  if (assembler_.format_is_settled() || state_.open_blocks > 0 || !first.steps_in_epoch.empty())
    return false;
  ProcessOutput& stream = stream_of(state_, prefix);
  if (stream.held || !stream.loose.text.empty() || !stream.columns.empty()) return false;
  first.result.record.may_be_cut = !line.whole;
  deliver_with_position(stream, {*first.entry, prefix, line.number, text.substr(first.head_begin)},
                        first.result);
  return true;
}

// A log that has lost its carriage returns has many frames of a bar in one line.
bool FallbackReader::take_frames(std::string_view text, const LinePrefix& prefix,
                                 const Line& line) {
  bool taken = false;
  while (const std::size_t end = first_glued_frame(catalog_, text)) {
    taken = take_record(Rules::kWithPosition, text.substr(0, end), prefix, line) || taken;
    text = without_indent(text.substr(end));
  }
  return take_record(Rules::kWithPosition, text, prefix, line) || taken;
}

bool FallbackReader::take_record(Rules rules, std::string_view text, const LinePrefix& prefix,
                                 const Line& line) {
  RecordReading reading;
  return read(rules, text, prefix, reading) && take_reading(rules, reading, text, prefix, line);
}

bool FallbackReader::take_reading(Rules rules, RecordReading& reading, std::string_view text,
                                  const LinePrefix& prefix, const Line& line) {
  // A validation value under a heading is one more line of that block.
  if (state_.open_blocks > 0 && !reading.result.record.position.known() &&
      blocks_.add(text, prefix))
    return true;
  if (is_other_bar(reading, prefix)) return true;
  const bool doubted = rules == Rules::kRepeated
                           ? !stream_of(state_, prefix).epoch &&
                                 !state_.fallback.counters.contains(loss_name_of(reading))
                           : assembler_.format_is_settled() && !state_.last_record_guessed;
  if (doubted &&
      (reading.result.record.layout->kind == RecordKind::kValidation ||
       text.size() > kMaxTrialLineBytes ||
       !passes_trial(rules, loss_name_of(reading), {std::string(text), line.number, prefix}))) {
    return false;
  }
  reading.result.record.may_be_cut = !line.whole;
  deliver(reading, text, prefix, line.number);
  return true;
}

bool FallbackReader::take_heading(std::string_view text, const LinePrefix& prefix,
                                  const Line& line) {
  // Where records fit in one line, a count without a loss is that of something else.
  if (std::cmp_greater_equal(state_.fallback.lines_with_step, kLinesInTrial) &&
      !mentions_loss(text))
    return false;
  const std::vector<Catalog::Entry>& entries = catalog_.fallback_records();
  const auto found = std::ranges::find_if(entries, [&](const Catalog::Entry& entry) {
    return entry.record->block && entry.record->pattern.found_in(text);
  });
  if (found == entries.end()) return false;
  // A line without a count only underlines a heading that has one.
  const auto counts = [](std::string_view heading) {
    return heading.find_first_of("0123456789") != std::string_view::npos;
  };
  const auto& open = stream_of(state_, prefix).block;
  if (open && counts(open->heading.text) && !counts(text)) return false;
  blocks_.open({*found, prefix, line.number, text});
  return true;
}

bool FallbackReader::read(Rules rules, std::string_view text, const LinePrefix& prefix,
                          RecordReading& reading) {
  for (const Catalog::Entry& entry : catalog_.fallback_records()) {
    const RecordRule& rule = *entry.record;
    if (rule.block || rule.repeated != (rules == Rules::kRepeated)) continue;
    if (rule.step_from_bar && (assembler_.format_is_settled() || !assembler_.has_bar(prefix)))
      continue;
    if (Match head; rule.pattern.found_in(text) && rule.pattern.find(text, 0, head) &&
                    reader_.read(entry, head, text.substr(head.end), reading.result)) {
      reading.entry = &entry;
      reading.take_head(head);
      return true;
    }
  }
  return false;
}

// An evaluation can draw the same bar as training does, but it counts to another number.
bool FallbackReader::is_other_bar(const RecordReading& reading, const LinePrefix& prefix) {
  const auto steps = counter_of(reading.steps_in_epoch);
  if (!steps) return false;
  ProcessOutput& stream = stream_of(state_, prefix);
  if (!stream.epoch) return false;
  if (stream.steps_in_epoch == 0) stream.steps_in_epoch = *steps;
  return stream.steps_in_epoch != *steps;
}

bool FallbackReader::passes_trial(Rules rules, const std::string& loss_name, HeldText line) {
  FallbackState& known = state_.fallback;
  if (known.on_trial.size() == kMostLossNames && !known.on_trial.contains(loss_name))
    known.on_trial.clear();
  std::vector<HeldText>& waiting = known.on_trial[loss_name];
  // A second format has taken over only if the first has fallen silent.
  const bool interrupted = rules == Rules::kWithPosition && !waiting.empty() &&
                           state_.last_record_line > waiting.back().line;
  if (interrupted) waiting.clear();
  if (waiting.size() == kLinesInTrial) waiting.erase(waiting.begin());
  waiting.push_back(std::move(line));
  if (waiting.size() < kLinesInTrial) return false;

  std::array<RecordReading, kLinesInTrial> readings;
  std::array<Record, kLinesInTrial> records;
  for (std::size_t index = 0; index < kLinesInTrial; ++index) {
    if (!read(rules, waiting[index].text, waiting[index].prefix.or_default(), readings[index]))
      return false;
    records[index] = readings[index].result.record;
  }
  if (rules == Rules::kWithPosition) {
    if (!positions_advance(records)) return false;
  } else {
    if (!loss_moves(records) || known.counters.size() == kMostLossNames) return false;
    known.counters[loss_name] = rising_counter(records);
  }
  for (std::size_t index = 0; index + 1 < kLinesInTrial; ++index) {
    const HeldText& earlier = waiting[index];
    --state_.input.unrecognised_lines;
    forget_unread(state_, earlier.line);
    deliver(readings[index], earlier.text, earlier.prefix.or_default(), earlier.line);
  }
  known.on_trial.erase(loss_name);
  return true;
}

void FallbackReader::deliver(RecordReading& reading, std::string_view text,
                             const LinePrefix& prefix, std::int64_t line) {
  Record& record = reading.result.record;
  const RecordAssembler::Found found{*reading.entry, prefix, line, text.substr(reading.head_begin)};
  blocks_.close(prefix);
  if (reading.entry->record->repeated) {
    const auto counter = state_.fallback.counters.find(loss_name_of(reading));
    if (counter != state_.fallback.counters.end())
      record.position.step = counter_in(record, counter->second);
    return assembler_.add_whole_record(found, reading.result);
  }
  deliver_with_position(stream_of(state_, prefix), found, reading.result);
}

void FallbackReader::deliver_with_position(ProcessOutput& stream,
                                           const RecordAssembler::Found& found,
                                           RecordReader::Result& result) {
  if (result.record.layout->kind == RecordKind::kTrain) ++state_.fallback.lines_with_step;
  assembler_.add_record(stream, found, result, RecordAssembler::Beside::kNothing);
}

}  // namespace nanwatch
