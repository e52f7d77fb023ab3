#pragma once

#include <unordered_map>
#include <vector>

#include "detect/attempts/attempt_logs.h"

// The same records in two places: a console that repeats a rank's file, or a log that was copied.
namespace nanwatch {

// Whether the two hold records of one process's one launch, some of them the same.
[[nodiscard]] bool are_copies(const PlacedSegment& a, const PlacedSegment& b);

// Adds `copy` of `original`, which is among the history's segments. Whichever goes further is the
// one that counts.
void add_copy(WorkerHistory& history, PlacedSegment& original, PlacedSegment copy);

// A console without ranks gives way to per-rank files that hold the same records, unless it shows
// trouble that none of them does.
class RankedOriginals {
 public:
  explicit RankedOriginals(const std::vector<PlacedSegment>& segments);

  // The ranked segment that `unranked` repeats, or null.
  [[nodiscard]] const PlacedSegment* of(const PlacedSegment& unranked) const;

 private:
  std::unordered_multimap<std::uint64_t, const PlacedSegment*> by_first_record_;
  bool any_is_bad_ = false;
};

}  // namespace nanwatch
