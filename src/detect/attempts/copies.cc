#include "detect/attempts/copies.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "detect/attempts/spool_paths.h"
#include "detect/attempts/timeline.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

bool overlap_in_time(const SegmentBounds& a, const SegmentBounds& b) {
  // Launchers and wrappers stamp a line a moment after its logger does.
  constexpr auto kSlack = 2s;
  return comparable(a.first.time, b.last.time) && comparable(b.first.time, a.last.time) &&
         *a.first.time <= *b.last.time + kSlack && *b.first.time <= *a.last.time + kSlack;
}

const Episode* fired_episode(const PlacedSegment& placed) {
  const Episode* bad = placed.segment->episodes.bad();
  return bad != nullptr && bad->fired() ? bad : nullptr;
}

// Whether `a` was bad at a step at which `b` was still good.
bool dies_sooner(const PlacedSegment& a, const PlacedSegment& b) {
  const Episode* bad = fired_episode(a);
  return bad != nullptr && b.bounds().last_good && !b.segment->episodes.recovered &&
         !b.segment->worker.shared &&
         is_at_or_before(bad->first.position, b.bounds().last_good->position);
}

// A rerun with the same seed gives the same values, at least for a while.
bool are_reruns(const PlacedSegment& a, const PlacedSegment& b) {
  return a.log->path == b.log->path || in_different_launches(a.log->path, b.log->path) ||
         dies_sooner(a, b) || dies_sooner(b, a) ||
         relate(Period(a), Period(b)).clue == Clue::kWatched;
}

}  // namespace

bool are_copies(const PlacedSegment& a, const PlacedSegment& b) {
  const SegmentBounds& first = a.bounds();
  const SegmentBounds& second = b.bounds();
  if (is_before(second.last.position, first.first.position) ||
      is_before(first.last.position, second.first.position))
    return false;
  const Fingerprint& own = a.segment->fingerprint;
  const Fingerprint& other = b.segment->fingerprint;
  const bool same_first = first.first.position == second.first.position;
  if (a.log == b.log) {
    return same_first && first.first.time && first.first.time == second.first.time &&
           own.same_start(other);
  }
  if (!comparable(first.first.time, second.first.time)) {
    // Someone may have kept only a log's end, but rotation copies a file from its start.
    const bool is_tail =
        !same_first && own.last_hash == other.last_hash && a.log->family != b.log->family;
    return (own.same_start(other) || is_tail) && !are_reruns(a, b);
  }
  if (!overlap_in_time(first, second)) return false;
  if (same_first) {
    return own.first_hash == other.first_hash &&
           std::chrono::abs(*first.first.time - *second.first.time) < 1s;
  }
  // Neither was launched after the other's last record.
  const SegmentBounds& later =
      probably_before(first.first.position, second.first.position) ? second : first;
  const SegmentBounds& earlier = &later == &first ? second : first;
  return (!later.launched || later.first.time < earlier.last.time) &&
         (!earlier.launched || earlier.first.time <= later.last.time);
}

void add_copy(WorkerHistory& history, PlacedSegment& original, PlacedSegment copy) {
  const Segment& segment = *copy.segment;
  const Segment& known = *original.segment;
  const Position& last = segment.bounds.last.position;
  const Position covered = history.back().bounds.last.position;
  copy.placed_by = original.placed_by;
  if (segment.bounds.first.position == known.bounds.first.position &&
      &original == &history.segments.back()) {
    // Of equals, a rank's own file is the better one to cite.
    const bool own_file = copy.log->summary->open.size() < original.log->summary->open.size();
    if (probably_before(covered, last) || (covered == last && own_file)) {
      history.records += segment.training_records() - known.training_records();
      copy.repeats_until = std::exchange(original.repeats_until, std::nullopt);
      std::swap(original, copy);
    }
  } else if (probably_before(covered, last)) {
    const bool same_first = segment.bounds.first.position == history.front().bounds.first.position;
    history.records = same_first ? segment.training_records()
                                 : history.records + segment.fingerprint.count_after(covered);
    copy.repeats_until = covered;
    history.segments.push_back(std::move(copy));
    return;
  }
  history.copies.push_back(std::move(copy));
}

RankedOriginals::RankedOriginals(const std::vector<PlacedSegment>& segments) {
  for (const PlacedSegment& placed : segments) {
    if (!placed.worker.rank) continue;
    by_first_record_.emplace(placed.segment->fingerprint.first_hash, &placed);
    any_is_bad_ = any_is_bad_ || fired_episode(placed) != nullptr;
  }
}

const PlacedSegment* RankedOriginals::of(const PlacedSegment& unranked) const {
  if (fired_episode(unranked) != nullptr && !any_is_bad_) return nullptr;
  const PlacedSegment* found = nullptr;
  const auto [begin, end] = by_first_record_.equal_range(unranked.segment->fingerprint.first_hash);
  for (const auto& [hash, other] : std::ranges::subrange(begin, end)) {
    if (other->log == unranked.log || (found != nullptr && other->order < found->order)) continue;
    const bool timed = comparable(unranked.bounds().first.time, other->bounds().first.time);
    if (timed ? overlap_in_time(unranked.bounds(), other->bounds())
              : relate(Period(unranked), Period(*other)).clue != Clue::kWatched) {
      found = other;
    }
  }
  return found;
}

}  // namespace nanwatch
