#include "detect/verdict/attempt_evidence.h"

#include <algorithm>
#include <span>

#include "detect/attempts/timeline.h"

namespace nanwatch {
namespace {

// A metric file names no trainer, so beside one the console is taken at its word, apart from
// warnings about its own records, which the file repeats.
bool counts_beside(const Source* source, const EventTally& tally, const Segment& segment) {
  if (tally.applies_to(source == nullptr ? "" : source->name)) return true;
  return source != nullptr && source->buffered && tally.kind != EventKind::kWarning &&
         (!segment.has_records() || tally.source == segment.source);
}

}  // namespace

AttemptEvidence::AttemptEvidence(const AttemptLogs& of, const Source* run_source,
                                 const Rules& run_rules)
    : logs(of), source(run_source), rules(run_rules) {
  workers.reserve(logs.histories.size());
  for (const WorkerHistory& history : logs.histories) {
    const PlacedSegment* good = workers.emplace_back(history, rules).last_good;
    if (good != nullptr &&
        (last_good_ == nullptr || probably_before(last_good_->bounds().last_good->position,
                                                  good->bounds().last_good->position))) {
      last_good_ = good;
    }
    if (const auto& time = history.front().bounds.first_time; time && (!began_ || time < began_))
      began_ = time;
    for (const PlacedSegment& placed : history.segments) {
      segments.push_back(&placed);
      const auto own = placed.segment->fingerprint.interval();
      if (own > 0 && (!interval || own < interval)) interval = own;
    }
    for (const PlacedSegment& placed : history.copies) segments.push_back(&placed);
  }
  for (const PlacedSegment& placed : logs.attached) segments.push_back(&placed);
  for (const PlacedSegment* placed : segments) {
    if (const auto& given = placed->segment->settings.log_interval; given > 0 && !interval)
      interval = given;
  }
  find_world_size();

  for (const WorkerHistory& history : logs.histories) {
    const std::size_t own_from = events.size();
    std::int64_t later = 0;
    for (const PlacedSegment& placed : history.segments) later += placed.segment->counts.good;
    for (const PlacedSegment& placed : history.segments) {
      later -= placed.segment->counts.good;
      add_events(placed, later, placed.repeats_until ? own_from : events.size());
    }
    for (const PlacedSegment& placed : history.copies) add_events(placed, std::nullopt, own_from);
  }
  for (const PlacedSegment& placed : logs.attached) add_events(placed, std::nullopt, events.size());
}

std::optional<Citation> AttemptEvidence::last_good() const {
  if (last_good_ == nullptr) return std::nullopt;
  return last_good_->cite(*last_good_->bounds().last_good);
}

EpisodeByWorker AttemptEvidence::open_on(std::string_view track) const {
  EpisodeByWorker episodes;
  episodes.reserve(workers.size());
  for (const WorkerEvidence& worker : workers) episodes.push_back(worker.open_on(track));
  return episodes;
}

void AttemptEvidence::find_world_size() {
  std::vector<Rank> ranks;
  for (const PlacedSegment* placed : segments) {
    world_size = std::max(world_size, placed->segment->worker.world);
    if (placed->worker.rank) ranks.push_back(*placed->worker.rank);
  }
  if (world_size) return;
  // Without a word from the trainer, only an unbroken row of ranks from 0 gives the size.
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  if (ranks.size() > 1 && ranks.back() + 1 == std::ssize(ranks)) world_size = ranks.back() + 1;
}

void AttemptEvidence::add_events(const PlacedSegment& placed,
                                 std::optional<std::int64_t> good_in_later_segments,
                                 std::size_t repeats_from) {
  const std::size_t repeats_until = events.size();
  for (const EventTally& tally : placed.segment->events) {
    const auto earlier = std::span(events).subspan(repeats_from, repeats_until - repeats_from);
    const auto is_same = [&](const PlacedEvent& event) { return event.tally->name == tally.name; };
    if (!counts_beside(source, tally, *placed.segment) || std::ranges::any_of(earlier, is_same) ||
        is_long_before(tally.latest.point.time, began_)) {
      continue;
    }
    std::optional<std::int64_t> good_after =
        good_in_later_segments
            ? placed.segment->counts.good - tally.latest.good_records + *good_in_later_segments
            : good_records_after(tally.latest, placed);
    if (tally.kind == EventKind::kFatal && never_passed(tally.latest)) good_after = 0;
    events.push_back({&placed, &tally,
                      is_long_before(tally.first.point.time, began_) ? &tally.latest : &tally.first,
                      good_after});
  }
}

// A trainer may print one more record on its way out, of steps up to the one that it died at.
bool AttemptEvidence::never_passed(const Occurrence& occurrence) const {
  const auto& step = occurrence.point.position.step;
  if (!step || last_good_ == nullptr) return false;
  const Position& good = last_good_->bounds().last_good->position;
  return occurrence.after.step && good.epoch == occurrence.after.epoch && good.step <= step &&
         *step - good.step.value_or(0) <= interval.value_or(1);
}

// For an occurrence outside the segments that the records are counted from.
std::optional<std::int64_t> AttemptEvidence::good_records_after(const Occurrence& occurrence,
                                                                const PlacedSegment& placed) const {
  if (last_good_ == nullptr) return 0;
  const LogPoint& good = *last_good_->bounds().last_good;
  const LogPoint& point = occurrence.point;
  Position place = occurrence.after;
  if (point.position.step && !good.position.epoch) {
    const Position named{.step = *point.position.step - 1};
    if (probably_before(place, named)) place = named;
  }
  if (place.known()) {
    if (!probably_before(place, good.position)) return 0;
    return std::max<std::int64_t>(
        1, steps_between(place, good.position).value_or(0) / interval.value_or(1));
  }
  if (placed.log == last_good_->log)
    return point.line < good.line ? last_good_->segment->counts.good : 0;
  if (comparable(point.time, good.time)) return point.time < good.time ? 1 : 0;
  // A later file of the same log goes on from its last record, and an earlier one leads up to its
  // first.
  if (placed.log->family != last_good_->log->family) return std::nullopt;
  return placed.log->name_order < last_good_->log->name_order ? last_good_->segment->counts.good
                                                              : 0;
}

}  // namespace nanwatch
