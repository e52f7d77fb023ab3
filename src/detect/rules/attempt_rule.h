#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/rules/levels.h"
#include "detect/rules/log_point.h"
#include "model/verdict.h"

namespace nanwatch {

// When a segment's records came, for telling a stall, and a live job from an old log.
struct Pace {
  std::optional<WallTime> last_progress;  // When a daemon read it.
  std::optional<WallTime> last_fresh;     // The same, for a record or non-finite event seen live.
  std::optional<WallTime> watched_since;  // When the daemon that first saw it live had started.
  bool born_watched = false;              // Its very first record was seen live.
  double usual_gap_ms = 0;
  double longest_gap_ms = 0;
  bool busy = false;  // Starting, validating or saving, so silence is expected.
};
BOOST_DESCRIBE_STRUCT(Pace, (),
                      (last_progress, last_fresh, watched_since, born_watched, usual_gap_ms,
                       longest_gap_ms, busy))

// What a rule about a whole attempt may see of it.
struct AttemptView {
  // The latest segment of a worker that has records.
  struct WorkerEnd {
    std::string_view file;
    const LogPoint* last = nullptr;
    const LogPoint* last_good = nullptr;  // Or else the last.
    const Levels* levels = nullptr;
    const Pace* pace = nullptr;
    std::int64_t records = 0;
  };

  std::string_view step_word;
  std::vector<WorkerEnd> workers;  // One for each of Attempt::workers.
  // Of processes without records that are saving, or are starting the next launch.
  std::vector<const Pace*> others_at_work;
  bool relaunching = false;
  bool ends_in_uncaught_error = false;  // By the look of its traceback.
  std::optional<WallTime> last_heard;
  std::optional<WallTime> last_output;  // As in Circumstances.
  std::optional<WallTime> now;          // Set only when silence can mean something.
};

[[nodiscard]] inline Citation citation_of(const LogPoint& point, std::string_view file,
                                          std::optional<Rank> rank, std::string text = {}) {
  return {std::string(file), point.line,  point.position, point.time, rank,
          point.metric,      point.value, std::move(text)};
}

// For a rule that looks at all workers together.
class JudgesAttempts {
 public:
  virtual ~JudgesAttempts() = default;
  // `attempt` has its status, onset, workers and the ending that its logs show.
  virtual void judge(const AttemptView& view, Attempt& attempt) const = 0;
};

}  // namespace nanwatch
