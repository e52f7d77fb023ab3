#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "detect/segment.h"

// Segments in their places. Everything here points into the summaries, and lasts while they are
// left unchanged.
namespace nanwatch {

struct LogView {
  std::uint32_t number = 0;  // Among the run's logs; a path gets a new one when it is rewritten.
  std::string path;
  const LogSummary* summary = nullptr;
  bool tasks_are_nodes = false;
  bool rewritten = false;  // Its path now holds another log.
};

// Whose records these are: a global rank, or else a label, which may be empty.
struct WorkerKey {
  std::optional<Rank> rank;
  std::string label;
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const WorkerKey&, const WorkerKey&) = default;
};

struct Piece {
  const LogView* log = nullptr;
  const Segment* segment = nullptr;
  SegmentId id;
  WorkerKey worker;
  std::size_t log_order = 0;  // The log's place by name.
  std::size_t order = 0;      // The piece's place in the run, by time where all have one.
  std::optional<Position> repeats_until;  // Its records up to here are in an earlier piece.

  [[nodiscard]] Citation cite(const Mark& mark, std::string text = {}) const {
    return {log->path,   mark.line,   mark.position, mark.time,
            worker.rank, mark.metric, mark.value,    std::move(text)};
  }
};

// One worker's records in one launch, over however many files.
struct Life {
  std::vector<Piece> pieces;  // In order; never empty.
  std::vector<Piece> copies;  // Their records are all in `pieces`.
  std::int64_t records = 0;

  [[nodiscard]] const WorkerKey& worker() const { return pieces.front().worker; }
  [[nodiscard]] const Segment& front() const { return *pieces.front().segment; }
  [[nodiscard]] const Segment& back() const { return *pieces.back().segment; }
};

// An attempt, before it is judged.
struct Launch {
  std::vector<Life> lives;        // By worker.
  std::vector<Piece> bystanders;  // They have messages but no records of their own.
  std::vector<Piece> starting;    // Of a later launch that has not reached a record.
};

// Two times can be compared only if both have a year or neither has.
[[nodiscard]] inline bool comparable(const std::optional<LogTime>& a,
                                     const std::optional<LogTime>& b) {
  return a && b && has_year(*a) == has_year(*b);
}

}  // namespace nanwatch
