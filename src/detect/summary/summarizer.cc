#include "detect/summary/summarizer.h"

#include <algorithm>
#include <utility>

#include "detect/summary/segment_writer.h"
#include "util/short_text.h"

namespace nanwatch {
namespace {

constexpr std::int64_t kRecordsOutOfOrder = 3;
constexpr std::optional<WallTime> kNotSeen;

// Whether a launch has got somewhere, so that the next start is another launch's.
bool has_outcome(const Segment& segment) {
  return segment.has_records() || std::ranges::any_of(segment.events, [](const EventTally& tally) {
           return is_ending(tally.kind) || is_nonfinite(tally.kind);
         });
}

bool restarts(const Segment& segment, const Position& position) {
  const Position& last = segment.bounds.last.position;
  if (!is_before(position, last)) return false;
  if (!segment.worker.shared) return true;
  // The processes of a shared stream lag behind each other, a long way if they buffer.
  if (!segment.bounds.starts.empty()) return false;
  if (position.epoch != last.epoch) return is_at_or_before(position, segment.bounds.first.position);
  return steps_between(position, last) >
         kRecordsOutOfOrder * segment.fingerprint.interval().value_or(1);
}

// Whether the record gives other values for a step that the segment already has.
bool repeats_step(const Segment& segment, const Record& record) {
  if (!record.position.step || segment.counts.training == 0 ||
      record.position != segment.bounds.last.position)
    return false;
  // One process can give each of its losses a record of its own.
  const LossLevels& losses = segment.levels.of(record.metric(record.layout->primary));
  return !record.layout->primary || (losses.latest && losses.last_step == record.position.step);
}

}  // namespace

bool shows_training(const Segment& segment) {
  return segment.has_records() || std::ranges::any_of(segment.events, [](const EventTally& tally) {
           return is_nonfinite(tally.kind);
         });
}

[[gnu::flatten]] void Summarizer::on_record(const Record& record) {
  const OpenSegment slot = find_open(record, record.source->name);
  Segment* segment = &current(slot, record);
  const Rules& rules = rules_of(record.source);
  const RecordKind kind = record.layout->kind;
  bool changed = false;
  if (kind == RecordKind::kTrain ||
      (kind == RecordKind::kSummary && segment->counts.training == 0)) {
    const std::uint64_t hash = hash_of_values(record);
    if (segment->repeats.is_copy(record, hash)) return;
    if (restarts(*segment, record.position)) {
      segment = &cut(slot, record);
      (void)segment->repeats.is_copy(record, hash);
    } else if (repeats_step(*segment, record)) {
      segment->worker.shared = !segment->worker.rank || segment->worker.rank_is_presumed;
    }
    SegmentBounds& bounds = segment->bounds;
    if (!segment->has_records() && (!bounds.launched || !bounds.first_time))
      bounds.first_time = record.time;
    if (!segment->has_records() && !bounds.launched) bounds.first_line = record.line;
    keep_pace(*segment, record);
    note_if_live(*segment, record);
    changed = SegmentWriter(*segment, rules).add_training_record(record, hash);
    if (!same_text(summary_.latest_source, record.source->name))
      summary_.latest_source = record.source->name;
    summary_.latest = record.position;
  } else {
    changed = SegmentWriter(*segment, rules).add_side_record(record);
    segment->pace.busy = true;
  }
  segment->worker.add(record.worker);
  if (time_.now) segment->pace.last_progress = time_.now;
  if (changed) ++summary_.revision;
  if (rows_ != nullptr)
    segment->counts.rows += rows_->add(slot->second, segment->counts.rows, record);
}

[[gnu::flatten]] void Summarizer::on_event(const Event& event) {
  if ((event.kind == EventKind::kRoutine && event.sign == nullptr) ||
      event.kind == EventKind::kNode)
    return;
  summary_.work.add(event);
  const OpenSegment slot = find_open(event, summary_.latest_source);
  if (event.kind == EventKind::kStart) return on_start(slot, event);

  Segment& segment = current(slot, event);
  segment.worker.add(event.worker);
  if (!segment.bounds.first_time && !segment.has_records()) segment.bounds.first_time = event.time;
  const bool is_work = event.kind == EventKind::kSave || event.kind == EventKind::kBusy;
  if (is_work) segment.pace.busy = true;
  if (is_nonfinite(event.kind)) note_if_live(segment, event);
  if (time_.now && (is_work || event.kind == EventKind::kProgress || is_nonfinite(event.kind))) {
    segment.pace.last_progress = time_.now;
  }
  const Position& after = segment.has_records() ? segment.bounds.last.position : summary_.latest;
  const Rules& rules =
      rules_of(last_source_ != nullptr && same_text(last_source_->name, summary_.latest_source)
                   ? last_source_
                   : rule_book_.source(summary_.latest_source));
  const auto& seen = event.line > time_.last_old_line ? time_.now : kNotSeen;
  if (SegmentWriter(segment, rules).add_event(event, after, seen)) ++summary_.revision;
}

[[gnu::noinline]] void Summarizer::on_start(OpenSegment slot, const Event& event) {
  const bool foreign = !summary_.latest_source.empty() && event.source != nullptr &&
                       event.source->name != summary_.latest_source;
  if (foreign) return;
  Segment* segment = &summary_.segments[slot->second];
  if (has_outcome(*segment)) segment = &cut(slot, event);
  SegmentBounds& bounds = segment->bounds;
  const bool again = std::ranges::count(bounds.starts, event.name) > 0;
  // Said again by a known rank, it means that the launch before came to nothing.
  if (bounds.starts.empty() || (again && event.worker.rank)) {
    bounds.first_line = event.line;
    bounds.first_time = event.time;
  }
  if (!again) bounds.starts.emplace_back(event.name);
  if (again && !event.worker.rank) segment->worker.shared = true;
  if (!event.directory.empty()) segment->settings.working_directory = event.directory;
  segment->worker.add(event.worker);
  bounds.launched = segment->pace.busy = true;
  bounds.generation = summary_.generation;
  if (time_.now) segment->pace.last_progress = time_.now;
  summary_.latest = {};
  ++summary_.revision;
}

void Summarizer::keep_pace(Segment& segment, const Record& record) const {
  Pace& pace = segment.pace;
  const bool was_busy = std::exchange(pace.busy, false);
  if (!segment.has_records()) return;
  Duration gap{};
  if (record.time && segment.bounds.last.time) gap = *record.time - *segment.bounds.last.time;
  // Buffered output arrives in bursts, whatever its timestamps say. But time in which nobody looked
  // is no gap of the job's.
  if (time_.now && pace.last_progress >= time_.unbroken_since)
    gap = std::max(gap, *time_.now - *pace.last_progress);
  if (gap <= Duration()) return;
  const auto milliseconds = static_cast<double>(gap.count());
  pace.longest_gap_ms = std::max(pace.longest_gap_ms, milliseconds);
  if (was_busy) return;
  pace.usual_gap_ms += (milliseconds - pace.usual_gap_ms) / (pace.usual_gap_ms == 0 ? 1 : 8);
}

void Summarizer::note_if_live(Segment& segment, const Entry& entry) const {
  if (entry.line <= time_.last_old_line) return;
  Pace& pace = segment.pace;
  pace.last_fresh = time_.now;
  if (pace.watched_since) return;
  pace.watched_since = time_.watch_began;
  pace.born_watched = !segment.has_records();
}

Summarizer::OpenSegment Summarizer::find_open(const Entry& entry, const std::string& source) {
  const Worker& worker = entry.worker;
  const Rank rank = worker.rank.value_or(-1);
  const std::string_view label = worker.rank ? "" : worker.label;
  const OpenSegment found = summary_.open_found.find(rank);
  if (found != nullptr && found->first.rank == rank && same_text(found->first.label, label) &&
      same_text(found->first.source, source))
    return found;
  const OpenSegment slot = find_or_begin(entry, {rank, std::string(label), source});
  return summary_.open_found.keep(rank, *slot, summary_.open.size());
}

[[gnu::noinline]] Summarizer::OpenSegment Summarizer::find_or_begin(const Entry& entry,
                                                                    SegmentKey key) {
  if (const auto found = summary_.open.find(key); found != summary_.open.end()) return &*found;
  if (const OpenSegment adopted = adopt(key, entry.worker)) return adopted;
  if (summary_.segments.size() >= kMaxSegments) {
    ++summary_.over_limit;
    key = {.source = key.source};
  }
  const auto [found, added] = summary_.open.try_emplace(std::move(key));
  if (added) begin(&*found, entry).bounds.launched = summary_.follows_truncation;
  return &*found;
}

// A worker's first events come before its source, or its global rank, is known.
Summarizer::OpenSegment Summarizer::adopt(const SegmentKey& key, const Worker& worker) {
  const std::string label(worker.label);
  for (const SegmentKey& earlier : {SegmentKey{key.rank, key.label, ""},
                                    SegmentKey{-1, label, key.source}, SegmentKey{-1, label, ""}}) {
    const auto found = summary_.open.find(earlier);
    if (found == summary_.open.end()) continue;
    Segment& segment = summary_.segments[found->second];
    const bool one_process = !segment.worker.shared &&
                             (!label.empty() || (segment.bounds.launched && !has_outcome(segment)));
    if (earlier.rank != key.rank && !one_process) continue;
    segment.source = key.source;
    auto node = summary_.open.extract(found);
    node.key() = key;
    return &*summary_.open.insert(std::move(node)).position;
  }
  return nullptr;
}

Segment& Summarizer::begin(OpenSegment slot, const Entry& entry) {
  slot->second = summary_.segments.size();
  Segment& segment = summary_.segments.emplace_back();
  segment.source = slot->first.source;
  segment.worker.label = entry.worker.label;
  segment.bounds.generation = summary_.generation;
  segment.bounds.first_line = entry.line;
  return segment;
}

[[gnu::noinline]] Segment& Summarizer::cut(OpenSegment slot, const Entry& entry) {
  Segment& old = summary_.segments[slot->second];
  if (summary_.segments.size() >= kMaxSegments) {
    ++summary_.over_limit;
    return old;
  }
  old.bounds.closed_at_line = entry.line;
  if (old.has_records()) ++summary_.generation;
  return begin(slot, entry);
}

// A segment of events has no counter of its own, so it is cut when another worker's launch has
// ended.
Segment& Summarizer::current(OpenSegment slot, const Entry& entry) {
  Segment& segment = summary_.segments[slot->second];
  if (time_.job_began_here && entry.line > time_.last_old_line &&
      segment.pace.last_fresh < time_.watch_began && shows_training(segment)) {
    Segment& next = cut(slot, entry);
    next.bounds.launched = true;
    return next;
  }
  if (segment.has_records() || segment.bounds.generation == summary_.generation) return segment;
  if (has_outcome(segment)) return cut(slot, entry);
  segment.bounds.generation = summary_.generation;
  if (!segment.bounds.launched) segment.bounds.first_line = entry.line;
  return segment;
}

const Rules& Summarizer::rules_of(const Source* source) {
  if (last_rules_ == nullptr || source != last_source_) last_rules_ = &rule_book_.rules(source);
  last_source_ = source;
  return *last_rules_;
}

}  // namespace nanwatch
