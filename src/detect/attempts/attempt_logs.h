#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/summary/segment.h"

// Segments in their places. Everything here points into the summaries, and lasts while they are
// left unchanged.
namespace nanwatch {

// One log of a run, and what is known of it from outside.
struct LogView {
  std::uint32_t number = 0;  // Among the run's logs; a path gets a new one when it is rewritten.
  std::string_view path;
  const LogSummary* summary = nullptr;
  bool tasks_are_nodes = false;
  bool rewritten = false;  // Its path now holds another log.
  // Its place by name, with numbers by value and x.log.2 before x.log.1 before x.log. Logs that
  // were at one path are in the order in which they were there.
  std::size_t name_order = 0;
  std::size_t family = 0;            // The same for a path's logs and those rotated from it.
  std::optional<WallTime> modified;  // The latest in its family.
  const LogSummary* of_validation = nullptr;  // See ValidationStandIn.
  std::int64_t lines = 0;
};

// What can tell which of two things came first, strongest first. timeline.h has the details.
enum class Clue { kWatched, kLines, kTimestamps, kSteps, kModified, kName, kNothing };
BOOST_DESCRIBE_ENUM(Clue, kWatched, kLines, kTimestamps, kSteps, kModified, kName, kNothing)

// Whose records these are: a global rank, or else a label, which may be empty.
struct WorkerKey {
  std::optional<Rank> rank;
  std::string label;
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const WorkerKey&, const WorkerKey&) = default;
};

struct PlacedSegment {
  [[nodiscard]] Citation cite(const LogPoint& point, std::string text = {}) const {
    return citation_of(point, log->path, worker.rank, std::move(text));
  }
  [[nodiscard]] const SegmentBounds& bounds() const { return segment->bounds; }

  const LogView* log = nullptr;
  const Segment* segment = nullptr;
  SegmentId id;
  WorkerKey worker;
  std::size_t order = 0;                  // Its place in the run.
  std::optional<Position> repeats_until;  // Its records up to here are in an earlier segment.
  Clue placed_by = Clue::kNothing;
};

// One worker's records in one launch, over however many files.
struct WorkerHistory {
  [[nodiscard]] const WorkerKey& worker() const { return segments.front().worker; }
  [[nodiscard]] const Segment& front() const { return *segments.front().segment; }
  [[nodiscard]] const Segment& back() const { return *segments.back().segment; }

  std::vector<PlacedSegment> segments;  // In order; never empty.
  std::vector<PlacedSegment> copies;    // Their records are all in `segments`.
  std::int64_t records = 0;
};

// One launch of the job, before it is judged.
struct AttemptLogs {
  std::vector<WorkerHistory> histories;  // By worker.
  // They have only events, or records from a source other than the run's.
  std::vector<PlacedSegment> attached;
  // It reached a record or a non-finite event. Only such a launch gets a number and a verdict.
  bool reached_training = true;
};

// Two times can be compared only if both have a year or neither has.
[[nodiscard]] inline bool comparable(const std::optional<LogTime>& a,
                                     const std::optional<LogTime>& b) {
  return a && b && has_year(*a) == has_year(*b);
}

}  // namespace nanwatch
