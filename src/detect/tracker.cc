#include "detect/tracker.h"

#include <utility>

#include "decode/text/numbers.h"
#include "detect/notes.h"
#include "detect/record_rules.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

constexpr std::size_t kSavesKept = 256;
constexpr std::int64_t kRecordsOutOfOrder = 3;

bool closes_a_launch(const Note& note) {
  return note.kind != MessageKind::kWarning && note.kind != MessageKind::kClue &&
         note.kind != MessageKind::kSkip;
}

bool has_story(const Segment& segment) {
  return segment.has_records() || std::ranges::any_of(segment.notes, closes_a_launch);
}

bool restarts(const Segment& segment, const Position& position) {
  if (!segment.has_records() || !is_before(position, segment.last.position)) return false;
  if (!segment.shared) return true;
  // The processes of a shared stream lag behind each other, a long way if they buffer.
  if (!segment.start_lines.empty()) return false;
  if (position.epoch != segment.last.position.epoch) return position <= segment.first.position;
  return steps_between(position, segment.last.position) >
         kRecordsOutOfOrder * segment.footprint.interval().value_or(1);
}

void describe(Segment& segment, const Worker& worker) {
  if (worker.rank) {
    segment.rank_is_presumed =
        worker.rank_is_presumed && (!segment.rank || segment.rank_is_presumed);
    segment.rank = worker.rank;
  }
  if (worker.world) segment.world = worker.world;
  if (segment.host.empty() && !worker.host.empty()) segment.host = worker.host;
}

}  // namespace

Tracker::Tracker(const ParsersAndRules& parsers_and_rules, LogSummary& summary, ReadTime time,
                 RowSink* rows)
    : parsers_and_rules_(parsers_and_rules),
      summary_(summary),
      now_(time.now),
      last_old_line_(time.last_old_line),
      rows_(rows) {}

void Tracker::on_record(const Record& record) {
  const auto lane = lane_of(record, record.format->name);
  Segment* segment = &current(lane, record);
  const Rules& rules = rules_of(record.format);
  const RecordKind kind = record.layout->kind;
  bool news = false;
  if (kind == RecordKind::kTrain || (kind == RecordKind::kSummary && segment->records == 0)) {
    const std::uint64_t hash = hash_of_values(record);
    if (restarts(*segment, record.position)) {
      segment = &cut(lane, record);
    } else if (record.position.step && segment->records > 0 &&
               record.position == segment->last.position) {
      if (hash == segment->footprint.last_hash) return;  // Two log handlers, or two nodes.
      segment->shared = !segment->rank || segment->rank_is_presumed;
    }
    if (!segment->has_records() && (!segment->launched || !segment->first_time)) {
      segment->first_time = record.time;
    }
    if (!segment->has_records() && !segment->launched) segment->first_line = record.line;
    keep_pace(*segment, record);
    for (auto save = segment->saves.rbegin();
         save != segment->saves.rend() && !save->before.known(); ++save) {
      save->before = record.position;
    }
    news = add_training_record(*segment, record, rules);
    segment->footprint.add(record.position, hash, segment->loss);
    if (kind == RecordKind::kTrain) ++segment->records;
    if (summary_.latest_format != record.format->name) summary_.latest_format = record.format->name;
    summary_.latest = record.position;
    if (record.line > last_old_line_) segment->pace.last_fresh = now_;
  } else {
    news = add_side_record(*segment, record, rules);
    segment->pace.busy = true;
  }
  describe(*segment, record.worker);
  if (now_) segment->pace.last_progress = now_;
  if (news) ++summary_.news;
  if (rows_ != nullptr) segment->rows += rows_->add(lane->second, segment->rows, record);
}

void Tracker::on_message(const Message& message) {
  const MessageRule& rule = *message.rule;
  if (rule.kind == MessageKind::kRoutine || rule.kind == MessageKind::kNode) return;
  const auto lane = lane_of(message, summary_.latest_format);
  if (rule.kind == MessageKind::kStart) return on_start(lane, message);

  Segment& segment = current(lane, message);
  describe(segment, message.worker);
  if (!segment.first_time && !segment.has_records()) segment.first_time = message.time;
  const Position after = segment.has_records() ? segment.last.position : summary_.latest;
  const Match& match = *message.match;
  bool news = false;
  if (const auto scale = value_of(match[Group::kLossScale])) {
    const Rules& rules = rules_of(parsers_and_rules_.catalog().find(summary_.latest_format));
    news = add_loss_scale(segment, message, *scale, after, rules);
  }
  switch (rule.kind) {
    case MessageKind::kSave:
      on_save(segment, message, after);
      [[fallthrough]];
    case MessageKind::kBusy:
      segment.pace.busy = true;
      [[fallthrough]];
    case MessageKind::kProgress:
      if (now_) segment.pace.last_progress = now_;
      break;
    case MessageKind::kIdentity:
    case MessageKind::kSetting:
      if (const auto interval = counter_of(match[Group::kInterval]))
        segment.log_interval = interval;
      if (!match[Group::kDirectory].empty()) segment.working_directory = match[Group::kDirectory];
      if (!match[Group::kPath].empty()) segment.checkpoint_folder = match[Group::kPath];
      break;
    default:
      if (rule.kind == MessageKind::kSkip) ++segment.skip_messages;
      if (rule.kind == MessageKind::kNonfinite || rule.kind == MessageKind::kFatal) {
        if (message.line > last_old_line_) segment.pace.last_fresh = now_;
        if (now_) segment.pace.last_progress = now_;
      }
      if (rule.kind == MessageKind::kClue && rule.summary.empty()) break;
      const std::string_view format =
          message.format->is_common() ? std::string_view() : message.format->name;
      const bool kept =
          add_note(segment, {rule.name, format, rule.kind, rule.tentative, !rule.follows.empty()},
                   after, [&] { return remark_of(message); });
      news = news || (kept && rule.kind != MessageKind::kClue && rule.kind != MessageKind::kSkip);
  }
  if (news) ++summary_.news;
}

void Tracker::on_start(LaneEntry lane, const Message& message) {
  const bool foreign = !summary_.latest_format.empty() && !message.format->is_common() &&
                       message.format->name != summary_.latest_format;
  if (foreign) return;
  Segment* segment = &summary_.segments[lane->second];
  if (has_story(*segment)) segment = &cut(lane, message);
  if (segment->start_lines.empty()) {
    segment->first_line = message.line;
    segment->first_time = message.time;
  }
  const std::uint64_t which = stable_hash(message.rule->pattern.text());
  if (std::ranges::find(segment->start_lines, which) == segment->start_lines.end()) {
    segment->start_lines.push_back(which);
  } else if (!message.worker.rank) {
    segment->shared = true;
  } else {
    // The launch before this one came to nothing.
    segment->first_line = message.line;
    segment->first_time = message.time;
  }
  const Match& match = *message.match;
  if (!match[Group::kDirectory].empty()) segment->working_directory = match[Group::kDirectory];
  describe(*segment, message.worker);
  segment->launched = segment->pace.busy = true;
  segment->generation = summary_.generation;
  if (now_) segment->pace.last_progress = now_;
  summary_.latest = {};
  ++summary_.news;
}

void Tracker::on_save(Segment& segment, const Message& message, const Position& after) {
  if (segment.saves.size() == kSavesKept) segment.saves.erase(segment.saves.begin());
  segment.saves.push_back({.path = std::string((*message.match)[Group::kPath].substr(0, 4096)),
                           .named = message.position,
                           .after = after,
                           .line = message.line,
                           .time = message.time});
}

void Tracker::keep_pace(Segment& segment, const Record& record) {
  Pace& pace = segment.pace;
  const bool was_busy = std::exchange(pace.busy, false);
  if (!segment.has_records()) return;
  std::optional<Duration> gap;
  if (record.time && segment.last.time) gap = *record.time - *segment.last.time;
  // Buffered output arrives in bursts, whatever its timestamps say.
  if (now_ && pace.last_progress)
    gap = std::max(gap.value_or(Duration()), *now_ - *pace.last_progress);
  if (!gap || *gap <= Duration()) return;
  const auto milliseconds = static_cast<double>(gap->count());
  pace.longest_gap_ms = std::max(pace.longest_gap_ms, milliseconds);
  if (was_busy) return;
  pace.usual_gap_ms += (milliseconds - pace.usual_gap_ms) / (pace.usual_gap_ms == 0 ? 1 : 8);
}

Tracker::LaneEntry Tracker::lane_of(const Entry& entry, const std::string& format) {
  const Worker& worker = entry.worker;
  const Rank rank = worker.rank.value_or(-1);
  const std::string_view label = worker.rank ? "" : worker.label;
  if (last_lane_) {
    const Lane& last = (*last_lane_)->first;
    if (last.rank == rank && last.label == label && last.format == format) return *last_lane_;
  }
  Lane lane{rank, std::string(label), format};
  auto found = summary_.lanes.find(lane);
  if (found == summary_.lanes.end()) found = adopt(lane, worker);
  if (found == summary_.lanes.end()) {
    if (summary_.segments.size() >= kMaxSegments) {
      ++summary_.over_limit;
      lane = {.format = format};
    }
    bool added = false;
    std::tie(found, added) = summary_.lanes.try_emplace(std::move(lane));
    if (added) open(found, entry).launched = summary_.follows_truncation;
  }
  return *(last_lane_ = found);
}

// A worker's first lines come before its format, or its global rank, is known.
Tracker::LaneEntry Tracker::adopt(const Lane& lane, const Worker& worker) {
  const std::string label(worker.label);
  for (const Lane& earlier :
       {Lane{lane.rank, lane.label, ""}, Lane{-1, label, lane.format}, Lane{-1, label, ""}}) {
    const auto found = summary_.lanes.find(earlier);
    if (found == summary_.lanes.end()) continue;
    Segment& segment = summary_.segments[found->second];
    const bool one_process =
        !segment.shared && (!label.empty() || (segment.launched && !has_story(segment)));
    if (earlier.rank != lane.rank && !one_process) continue;
    segment.format = lane.format;
    auto node = summary_.lanes.extract(found);
    node.key() = lane;
    return summary_.lanes.insert(std::move(node)).position;
  }
  return summary_.lanes.end();
}

Segment& Tracker::open(LaneEntry lane, const Entry& entry) {
  lane->second = summary_.segments.size();
  Segment& segment = summary_.segments.emplace_back();
  segment.format = lane->first.format;
  segment.label = entry.worker.label;
  segment.generation = summary_.generation;
  segment.first_line = entry.line;
  return segment;
}

Segment& Tracker::cut(LaneEntry lane, const Entry& entry) {
  Segment& old = summary_.segments[lane->second];
  if (summary_.segments.size() >= kMaxSegments) {
    ++summary_.over_limit;
    return old;
  }
  old.closed_at_line = entry.line;
  if (old.has_records()) ++summary_.generation;
  return open(lane, entry);
}

// A lane of messages has no counter of its own, so it is cut when another lane's launch has ended.
Segment& Tracker::current(LaneEntry lane, const Entry& entry) {
  Segment& segment = summary_.segments[lane->second];
  if (segment.has_records() || segment.generation == summary_.generation) return segment;
  if (has_story(segment)) return cut(lane, entry);
  segment.generation = summary_.generation;
  if (!segment.launched) segment.first_line = entry.line;
  return segment;
}

const Rules& Tracker::rules_of(const Format* format) {
  if (last_rules_ == nullptr || format != last_format_)
    last_rules_ = &parsers_and_rules_.rules(format);
  last_format_ = format;
  return *last_rules_;
}

}  // namespace nanwatch
