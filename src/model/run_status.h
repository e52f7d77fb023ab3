#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/folder_survey.h"
#include "model/verdict.h"

namespace nanwatch {

// One episode of trouble in one run. Its id survives a revised onset, a renumbered attempt and a
// restart of the daemon.
struct Incident {
  // kRule: another finding whose rule alerts. kFailure: any failure but a hang, which is a stall.
  enum class Kind { kDivergence, kStall, kRule, kFailure };
  enum class State {
    kOpen,
    kRecovered,  // The same attempt is fine again.
    kSuperseded  // A new attempt has begun.
  };

  std::string id;
  Kind kind = Kind::kDivergence;
  State state = State::kOpen;
  std::string rule;
  Severity severity = Severity::kCritical;
  std::string summary;  // As of the last verdict in which it was open.
  bool alerts = true;   // Its rule has the action "alert".
  WallTime opened;
  WallTime closed;   // Unless it is open.
  SegmentId anchor;  // A segment of the attempt that it belongs to.
};
BOOST_DESCRIBE_ENUM(Incident::Kind, kDivergence, kStall, kRule, kFailure)
BOOST_DESCRIBE_ENUM(Incident::State, kOpen, kRecovered, kSuperseded)
BOOST_DESCRIBE_STRUCT(Incident, (),
                      (id, kind, state, rule, severity, summary, alerts, opened, closed, anchor))

// What this launch of a bound job has written: its own output or, when that shows no training, what
// is new under its paths. Only this can get the job stopped or change its exit status.
struct JobEvidence {
  std::shared_ptr<const Verdict> verdict;  // Null until it shows a record or a non-finite message.
  WallTime last_output;                    // When its output, a log or another file last grew.
  // The last record among it that is not of its latest attempt. A recent one is a second job's.
  std::optional<WallTime> last_other_record;

  // Who writes the file that holds the onset. kUnknown: no process here has it open, and only a
  // wildcard ties it to the job.
  enum class Writer { kOutput, kJob, kOther, kUnknown };
  Writer writer = Writer::kOutput;
  bool output_is_healthy = false;  // The job's own output has records, and they show no divergence.
  bool owns_failure = false;       // The failure in the run's verdict is of this launch.
  bool has_records = false;
  bool buffered = false;               // Those of a metric file.
  bool nan_may_stop = false;           // The rules let a NaN in them stop the job.
  std::optional<Duration> stall_time;  // How long it may be silent. Empty when the rule is off.
  FolderSurvey folders;
};

// What the daemon knows about one run. A snapshot: cheap to copy, and safe on any thread.
struct RunStatus {
  std::string name;
  std::vector<std::string> paths;          // Its logs and checkpoints are under these.
  std::vector<std::string> missing;        // Those that name nothing yet.
  std::shared_ptr<const Verdict> verdict;  // Never null.
  // The open incidents and the latest closed ones, oldest first.
  std::vector<Incident> incidents;
  std::int64_t incidents_total = 0;
  // Every log has been read to its end at least once, so the verdict is about the present.
  bool caught_up = false;
  // The latest attempt has logged a record or a non-finite message since the daemon caught up, or
  // under `run` since the job started.
  // False for a run that is only found in old logs.
  bool fresh = false;
  // The onset is in a log that appeared while the daemon was watching. That is worth an alert, as
  // a crash may have flushed it all at once, but no stop: it may be a copy of an old one.
  bool onset_appeared = false;
  JobEvidence job;
  bool ended = false;  // The job is over and its logs are drained: no update will follow.
  std::optional<WallTime> last_progress;
  std::int64_t unread_bytes = 0;
};

// The daemon's own condition.
struct Health {
  std::string storage_problem;  // Empty while the database keeps up.
  std::int64_t storage_failures = 0;
  std::int64_t unstored_records = 0;        // Read but not yet committed.
  std::int64_t lost_records = 0;            // Never to be stored, because their log is gone.
  std::vector<std::string> stuck_files;     // Reads that have not returned.
  std::vector<std::string> limits_reached;  // For each, a sentence on what is not watched.
  Duration poll_delay{};                    // The longest that a new line may now wait to be read.
  std::int64_t alerts_sent = 0;
  std::int64_t alerts_failed = 0;  // Delivery attempts.
  std::int64_t alerts_pending = 0;
};

struct DaemonStatus {
  std::vector<RunStatus> runs;
  bool finds_runs = false;           // More may appear.
  std::vector<std::string> missing;  // Paths to find runs under that name nothing yet.
  Health health;
};

}  // namespace nanwatch
