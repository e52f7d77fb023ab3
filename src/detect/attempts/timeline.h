#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "detect/attempts/attempt_logs.h"

// The order of evidence. All that asks which of two things came first asks here, and the strongest
// Clue that both have gives the answer:
//
//   kWatched     A daemon saw one being written, and the other was on disk before it started.
//   kLines       Line numbers, within one log and the files that it was rotated into.
//   kTimestamps  The times in the records and events.
//   kSteps       Workers that were launched together begin at the same step.
//   kModified    Files' modification times, unless they are as close as a copy leaves them.
//   kName        Files' names.
namespace nanwatch {

// When a segment, a worker's history or a whole launch took place, by each clock that it has.
struct Period {
  explicit Period(const PlacedSegment& placed);
  explicit Period(const WorkerHistory& history);
  void include(const Period& other);

  struct Lines {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t first_record = 0;  // 0 without one.
    std::size_t family = 0;
  };

  std::optional<WallTime> watched_since;  // Set if any of it was seen being written.
  bool born_watched = false;              // All of it was.
  std::optional<LogTime> first_time;
  std::optional<LogTime> last_time;
  std::map<std::size_t, Lines> lines;  // By LogView::name_order.
  Position first;                      // These two are empty without records.
  Position last;
  std::optional<WallTime> first_modified;
  std::optional<WallTime> last_modified;
  std::size_t name_order = 0;
  bool launched = false;
  std::optional<Rank> world;
};

enum class When { kBefore, kDuring, kAfter };

struct Relation {
  When when = When::kDuring;
  Clue clue = Clue::kNothing;
  double lead = 0;  // How much earlier the first began, in the clue's own unit.
};

// Where `a` lies relative to `b`, by the strongest clue from `strongest` on that can tell.
[[nodiscard]] Relation relate(const Period& a, const Period& b, Clue strongest = Clue::kWatched);

// Which of two different launches began first. The answer is never kDuring.
[[nodiscard]] Relation order_of(const Period& a, const Period& b);

// How differently far the two got. Only for comparing with its like.
[[nodiscard]] double steps_apart(const Period& a, const Period& b);

// Further apart than two time zones, so that what was written at one time has nothing to do with a
// launch at the other.
inline constexpr Duration kLongAgo = std::chrono::hours(15);
[[nodiscard]] bool is_long_before(const std::optional<LogTime>& time,
                                  const std::optional<LogTime>& launch);

// Puts segments in the order in which they were written. The result does not
// depend on the order in which the logs were found.
void sort_by_evidence(std::vector<PlacedSegment>& segments);

}  // namespace nanwatch
