#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/failure.h"
#include "model/input_counts.h"
#include "model/origin.h"
#include "model/position.h"
#include "model/resume_advice.h"
#include "model/time.h"
#include "util/boxed.h"
#include "util/enum_names.h"

// The answer about one run. docs/api.md gives the meaning of each field as JSON. Strings that come
// from a log are raw bytes: escape them for wherever they go.
namespace nanwatch {

// kUnknown: nothing has been recognised yet, which is never the same as healthy.
enum class Status { kUnknown, kHealthy, kRecovered, kDiverged };
enum class Ending { kUnknown, kRunning, kFinished, kStalled, kCrashed, kCancelled };
enum class Evidence {
  kValue,
  kMissingLoss,
  kZeroLoss,
  kLossScale,
  kExplosion,
  kMessage,
  kFrozenLoss,
  kSkippedUpdates,
  kWeights  // In a checkpoint, while the logs show nothing.
};
enum class SpreadKind { kUnknown, kSimultaneous, kStaggered, kIsolated };
enum class Severity { kInfo, kWarning, kCritical };

BOOST_DESCRIBE_ENUM(Status, kUnknown, kHealthy, kRecovered, kDiverged)
BOOST_DESCRIBE_ENUM(Ending, kUnknown, kRunning, kFinished, kStalled, kCrashed, kCancelled)
BOOST_DESCRIBE_ENUM(Evidence, kValue, kMissingLoss, kZeroLoss, kLossScale, kExplosion, kMessage,
                    kFrozenLoss, kSkippedUpdates, kWeights)
BOOST_DESCRIBE_ENUM(SpreadKind, kUnknown, kSimultaneous, kStaggered, kIsolated)
BOOST_DESCRIBE_ENUM(Severity, kInfo, kWarning, kCritical)

// A line of a log that the verdict points at.
struct Citation {
  std::string file;
  std::int64_t line = 0;  // 0 for a record that is remembered only by its position.
  Position position;      // Empty for a message that gives none.
  std::optional<LogTime> time;
  std::optional<Rank> rank;
  std::string metric;  // Empty when the line is about no one metric.
  std::optional<double> value;
  std::string text;  // The line itself; empty for a good record.
};

struct Onset : Citation {
  Evidence evidence = Evidence::kValue;
  std::string values;  // The bad values on the line: "loss=nan simple_loss=inf".
  std::string host;    // Of the origin, where the log gives one.
  std::optional<std::int64_t> estimated_step;
  std::string estimated_from;  // The running mean behind the estimate.
  bool step_from_progress_bar = false;
};

struct Spread {
  SpreadKind kind = SpreadKind::kUnknown;
  std::vector<Rank> origin_ranks;
  std::vector<Rank> affected_ranks;
  std::vector<std::string> origin_workers;  // Origins with no global rank: "local rank 2".
  std::int64_t affected_workers = 0;        // With a rank or without.
  std::int64_t workers = 0;                 // All that print records.
  bool all_read = true;                     // No log was left out, so `workers` are all there are.
};

// What one rule saw, gathered over ranks.
struct Finding {
  std::string rule;
  Severity severity = Severity::kInfo;
  std::string summary;
  std::optional<Citation> where;
  Position after;  // For a message without a position: the record before it.
  std::int64_t count = 1;
  std::string tensor;  // Named by the message.
  std::string path;    // Likewise, such as a dump of the bad batch.
  bool precursor = false;
  bool alerts = false;  // The rule has the action "alert".
};

// A line that announces a checkpoint.
struct SaveLine {
  std::string path;  // As printed; may be relative, a folder or a prefix, or empty.
  Position named;    // The epoch or step that the line itself gives.
  Position after;    // The last record before the line; empty before the first.
  Position before;   // The first record after it; empty when there is none yet.
  std::int64_t line = 0;
  std::optional<LogTime> time;
};
BOOST_DESCRIBE_STRUCT(SaveLine, (), (path, named, after, before, line, time))

// One worker that prints records, for per-rank metrics and the rank-by-step map.
struct WorkerState {
  std::optional<Rank> rank;
  std::string label;  // When there is no rank: "local rank 2", a host, or empty.
  std::string host;
  std::int64_t records = 0;
  Position first;
  Position last;
  // The bad stretch that the verdict is about. Empty `first_bad`: this worker had none.
  Boxed<Position> first_bad;
  Boxed<Position> last_bad;
  bool bad_now = false;
  std::int64_t nonfinite_records = 0;
  // From the latest record that had each.
  std::optional<double> loss;
  std::optional<double> learning_rate;
  std::optional<double> grad_norm;
  std::optional<double> loss_scale;
  std::optional<WallTime> last_progress;  // When a daemon read its latest record.
};

// An earlier attempt that died in the same way.
struct Repeat {
  int attempt = 0;
  bool same_step = false;  // Points at the data or the optimisation.
  bool same_host = false;  // Points at hardware.
};

// Names a stretch of one worker's lines in one log, for as long as the database lasts.
struct SegmentId {
  std::uint32_t log = 0;
  std::uint32_t index = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const SegmentId&, const SegmentId&) = default;
};
BOOST_DESCRIBE_STRUCT(SegmentId, (), (log, index))

// One launch of the job.
struct Attempt {
  int number = 0;  // From 1. A late file can renumber attempts.
  std::int64_t records = 0;
  std::optional<Rank> world_size;
  Status status = Status::kUnknown;
  bool confirmed = false;
  bool may_stop = false;  // Confirmed by records, under a rule that has the action "stop".
  bool main_loss_is_nonfinite = false;  // Confirmed, whatever actions the rule has.
  // Set when a fatal message stands under such a rule: the stall time that must pass in silence.
  std::optional<Duration> may_stop_after_silence;
  bool wants_scan = false;  // Diverged by a rule that has the action "scan".
  Ending ending = Ending::kUnknown;
  std::vector<Rank> suspect_ranks;
  std::optional<Failure> failure;  // Empty when nothing but a divergence ended it.
  std::optional<Onset> onset;
  std::optional<Citation> last_finite;
  Spread spread;
  bool probed = false;  // The probe's logs tell of it. Only then can it have the next two.
  std::optional<Origin> origin;
  std::vector<StackGroup> stacks;       // Of a job that hangs; the likeliest cause first.
  std::vector<Finding> findings;        // Worst first.
  std::optional<Duration> since_onset;  // By the log's clock, up to its last line.
  std::optional<Repeat> repeat;
  std::optional<std::int64_t> log_interval;  // Steps between records.
  std::optional<std::int64_t> epoch_length;  // The last step of an epoch, where steps restart.

  Position first;     // The earliest of any worker's records.
  Position furthest;  // Of any worker's records.
  // The last good record before the onset and any precursor that leads straight into it. A
  // checkpoint saved later may be doomed. Empty when no record qualifies.
  std::optional<Position> safe_until;
  // A count of updates that is no later than `safe_until`, from a metric file. A checkpoint holds
  // such a count, where a log may give only an epoch, or a batch within one.
  std::optional<std::int64_t> safe_global_step;
  std::vector<SaveLine> saves;                  // In order; the latest few hundred.
  std::string working_directory;                // The trainer's, where the log gives it.
  std::vector<std::string> checkpoint_folders;  // Likewise; may be relative.

  // By rank. Of the earlier attempts, only the last few that went wrong have them.
  std::vector<WorkerState> workers;
  std::vector<float> loss_outline;        // A few dozen maxima of one worker's loss; NaN where bad.
  std::optional<std::size_t> onset_span;  // In the outline.
  std::vector<SegmentId> segments;        // Sorted.
  std::optional<SegmentId> onset_segment;
};

struct Verdict {
  std::string run;
  std::string format;              // Empty while none is recognised.
  std::string step_word = "step";  // The trainer's own: "batch", "iteration".
  std::string loss_metric;         // The metric to chart first.
  std::int64_t total_records = 0;
  // Oldest first, and never empty: until something is recognised, it holds one with the number 0.
  std::vector<Attempt> attempts = std::vector<Attempt>(1);
  std::vector<std::string> remarks;  // How to read this trainer's log, given what happened.
  std::string next_step;
  ResumeAdvice resume;
  InputCounts input;
  std::optional<WallTime> last_written;  // Of its logs with records, or else of any.
  std::string unrecognised_example;      // "FILE:LINE: text"

  [[nodiscard]] const Attempt& latest() const { return attempts.back(); }
  [[nodiscard]] Attempt& latest() { return attempts.back(); }
  [[nodiscard]] std::span<const Attempt> earlier() const {
    return std::span(attempts).first(attempts.size() - 1);
  }
  // There is something to say: a training record, a non-finite message or a failure.
  [[nodiscard]] bool recognised() const {
    return latest().status != Status::kUnknown || latest().failure;
  }
  [[nodiscard]] bool troubled() const {
    return latest().status == Status::kDiverged || latest().ending == Ending::kStalled;
  }
};

}  // namespace nanwatch
