#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "detect/attempts/attempt_logs.h"
#include "detect/rules/rule_book.h"

namespace nanwatch {

struct PlacedEpisode {
  const PlacedSegment* placed = nullptr;  // Where it began.
  Episode episode;                        // Carried on through later segments.
  std::optional<Citation> good_before;
};

// One worker's segments folded together, as if its records had all been in one.
struct WorkerEvidence {
  WorkerEvidence(const WorkerHistory& of, const Rules& rules);

  // The episode that is still going on, or null.
  [[nodiscard]] const PlacedEpisode* open_on(std::string_view track) const;
  [[nodiscard]] const Position& last() const { return history->back().bounds.last.position; }

  const WorkerHistory* history;
  std::vector<PlacedEpisode> open;
  Boxed<PlacedEpisode> recovered;            // The first that fired a rule and ended.
  const PlacedSegment* last_good = nullptr;  // The one that has the last good record.
};

}  // namespace nanwatch
