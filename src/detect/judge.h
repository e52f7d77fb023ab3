#pragma once

#include <optional>
#include <span>
#include <vector>

#include "detect/piece.h"

namespace nanwatch {

// Where a segment's stored rows belong.
struct Placement {
  SegmentId id;
  std::optional<Rank> rank;
  std::optional<int> attempt;  // Empty for a copy, or for records of another format.
  std::optional<Position> repeats_until;
  friend bool operator==(const Placement&, const Placement&) = default;
};

struct Judgement {
  Verdict verdict;                        // Without the run's name, the input and the scan.
  std::vector<Placement> placements;      // A segment that has none is not part of any attempt.
  std::optional<WallTime> last_progress;  // Both are the latest attempt's; see Pace.
  std::optional<WallTime> last_fresh;
};

// The verdict on a run's logs: a pure function of their summaries, whatever their order. `now` is
// given by a daemon that has read everything, and lets a run be `running` or `stalled` by silence.
[[nodiscard]] Judgement judge(std::span<const LogView> logs,
                              const ParsersAndRules& parsers_and_rules,
                              std::optional<WallTime> now);

}  // namespace nanwatch
