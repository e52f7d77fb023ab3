#include "detect/attempts/histories.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "detect/attempts/copies.h"
#include "detect/attempts/spool_paths.h"
#include "detect/attempts/timeline.h"

namespace nanwatch {
namespace {

constexpr std::size_t kHistoriesSearched = 256;

// NaNs at the same steps are equal in every attempt, so they do not show a part to be a copy.
bool is_next_dead_part(const WorkerHistory& history, const PlacedSegment& next) {
  return next.segment->counts.good == 0 &&
         history.segments.back().log->family == next.log->family &&
         is_before(history.back().bounds.last.position, next.bounds().first.position);
}

bool take_as_copy(std::vector<WorkerHistory>& histories, const PlacedSegment& placed) {
  if (histories.empty() || is_next_dead_part(histories.back(), placed)) return false;
  const SegmentBounds& bounds = placed.bounds();
  for (WorkerHistory& history :
       histories | std::views::reverse | std::views::take(kHistoriesSearched)) {
    // Each launch is in a log once, so a history that has one of this log's launches has no other.
    const auto is_other_launch = [&](const PlacedSegment& copy) {
      const auto& time = copy.bounds().first.time;
      return copy.log == placed.log && (!time || time != bounds.first.time);
    };
    if (bounds.launched && std::ranges::any_of(history.copies, is_other_launch)) continue;
    for (PlacedSegment& known :
         history.segments | std::views::reverse | std::views::take(kHistoriesSearched)) {
      if (!are_copies(known, placed)) continue;
      add_copy(history, known, placed);
      return true;
    }
  }
  return false;
}

// SLURM truncates a log when it requeues the job. logrotate does too, but leaves a copy beside it.
bool was_rotated_by_copy(const WorkerHistory& history, const PlacedSegment& next) {
  if (!next.bounds().starts.empty()) return false;
  const Position& last = history.back().bounds.last.position;
  bool truncated = false;
  bool copied = false;
  for (const auto* list : {&history.segments, &history.copies}) {
    for (const PlacedSegment& placed : *list) {
      if (placed.log->family != next.log->family) continue;
      // Rotation may have renamed the file since.
      const bool emptied = placed.log->rewritten || placed.log->path == next.log->path;
      truncated = truncated || emptied;
      // The copy may lack what was written between the copying and the truncation.
      copied = copied ||
               (!emptied && (placed.bounds().last.position == last || !history.copies.empty()) &&
                !is_before(placed.bounds().last.position, history.back().bounds.first.position));
    }
  }
  return truncated && copied;
}

bool continues(const WorkerHistory& history, const PlacedSegment& next, Clue apart_by) {
  const Position& last = history.back().bounds.last.position;
  const Position& first = next.bounds().first.position;
  const bool same_family = history.segments.back().log->family == next.log->family;
  if (next.bounds().launched && !was_rotated_by_copy(history, next)) return false;
  if (in_different_launches(history.segments.back().log->path, next.log->path)) return false;
  // The start of the next launch may be the last thing in the file before.
  if (same_family && history.back().bounds.closed_at_line != 0) return false;
  if (is_before(first, last) || (apart_by == Clue::kWatched && !same_family)) return false;
  if (!first.step || first != last) return true;
  // A step comes twice in one launch if it has two losses or two writers, and the cut fell between.
  return same_family && (history.back().worker.shared || history.back().levels.losses.size() > 1 ||
                         next.segment->levels.losses.size() > 1);
}

void add_segment(std::vector<WorkerHistory>& histories, PlacedSegment placed) {
  if (take_as_copy(histories, placed)) return;
  bool goes_on = false;
  if (!histories.empty()) {
    PlacedSegment& previous = histories.back().segments.back();
    const Clue clue = order_of(Period(placed), Period(previous)).clue;
    goes_on = continues(histories.back(), placed, clue);
    placed.placed_by = goes_on ? Clue::kSteps : clue;
    if (previous.placed_by == Clue::kNothing) previous.placed_by = clue;
  }
  if (!goes_on) histories.emplace_back();
  histories.back().records += placed.segment->training_records();
  histories.back().segments.push_back(std::move(placed));
}

}  // namespace

std::vector<std::vector<WorkerHistory>> join_histories(const std::vector<PlacedSegment>& segments) {
  std::map<WorkerKey, std::vector<WorkerHistory>> by_worker;
  for (const PlacedSegment& placed : segments) {
    if (placed.worker.rank) add_segment(by_worker[placed.worker], placed);
  }
  std::optional<RankedOriginals> originals;
  for (const PlacedSegment& placed : segments) {
    if (placed.worker.rank) continue;
    if (!originals) originals.emplace(segments);
    const PlacedSegment* original = originals->of(placed);
    if (original == nullptr) {
      add_segment(by_worker[placed.worker], placed);
      continue;
    }
    for (WorkerHistory& history : by_worker[original->worker]) {
      const auto holds = [&](const auto& list) {
        return std::ranges::count(list, original->id, &PlacedSegment::id) > 0;
      };
      if (holds(history.segments) || holds(history.copies)) history.copies.push_back(placed);
    }
  }
  std::vector<std::vector<WorkerHistory>> histories;
  histories.reserve(by_worker.size());
  for (auto& [worker, own] : by_worker) histories.push_back(std::move(own));
  return histories;
}

}  // namespace nanwatch
