#pragma once

#include <optional>
#include <span>
#include <vector>

#include "detect/attempts/attempt_logs.h"
#include "detect/rules/rule_book.h"

namespace nanwatch {

// Where a segment's stored rows belong.
struct Placement {
  SegmentId id;
  std::optional<Rank> rank;
  std::optional<int> attempt;  // Empty for a copy, or for records of another source.
  std::optional<Position> repeats_until;
  friend bool operator==(const Placement&, const Placement&) = default;
};

struct Judgement {
  Verdict verdict;                        // Without the run's name, the input and the scan.
  std::vector<Placement> placements;      // A segment that has none is not part of any attempt.
  std::optional<WallTime> last_progress;  // Both are the latest attempt's; see Pace.
  std::optional<WallTime> last_fresh;
};

struct Circumstances {
  // Given by a daemon that has read everything. It lets a run be `running`, or `stalled` by
  // silence.
  std::optional<WallTime> now;
  bool all_read = true;  // No log or rank was left out.
  // When the job last printed or wrote anything at all. That excuses a lack of records for a while.
  std::optional<WallTime> last_output;
  bool records_are_due = true;  // They come often enough for silence to mean something.
};

// The source that a run's attempts are rebuilt from: the one whose records weigh most or, where
// there are none, whose non-finite events do. Null when there are neither.
[[nodiscard]] const Source* leading_source(std::span<const LogView> logs,
                                           const RuleBook& rule_book);

// The verdict on a run's logs: a pure function of their summaries, whatever their order.
[[nodiscard]] Judgement judge(std::span<const LogView> logs, const RuleBook& rule_book,
                              const Circumstances& given);

}  // namespace nanwatch
