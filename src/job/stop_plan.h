#pragma once

#include <optional>
#include <string>

#include "job/process_tree.h"
#include "model/run_status.h"

namespace nanwatch {

enum class Action { kNothing, kStop, kRequeue };

// What to do to which job. Nothing but this job is ever acted on.
struct StopSettings {
  std::optional<ProcessId> process;  // Stopped by signal; without one, by scancel.
  std::string slurm_job;
  std::string notes_folder;  // Under `run`, where this launch's output is kept.
  Action on_diverge = Action::kNothing;
  Action on_stall = Action::kNothing;
  Action on_crash = Action::kNothing;
  bool wraps_job = false;  // The batch script outlives the command, so it can still be requeued.
  bool dry_run = false;
  int max_requeues = 3;
  int restart_count = 0;        // SLURM_RESTART_COUNT, when we run inside the job.
  Duration scan_wait{300000};   // For a checkpoint scan to finish.
  Duration scan_start{2000};    // For one to begin.
  Duration alert_wait{15000};   // For alerts to be delivered.
  Duration kill_after{30000};   // From SIGTERM to SIGKILL.
  Duration retry_after{10000};  // When SLURM does not answer.
};

// How far a launch had come when it was requeued.
struct Requeued {
  [[nodiscard]] static Requeued of(const RunStatus& run, int restarts);
  // Empty for anything that text() did not write.
  [[nodiscard]] static std::optional<Requeued> parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  int restarts = 0;        // That it had had by then.
  Position reached;        // Its last good record.
  std::string checkpoint;  // Tells the one to resume from from any other. Empty without one.
};

// Why a requeue would be of no use, or nothing when it may go ahead. `before` is the job's last
// requeue, unless this one moves it off a node.
[[nodiscard]] std::string reason_not_to_requeue(const RunStatus& run, Incident::Kind trouble,
                                                int restarts, int max_requeues,
                                                const std::optional<Requeued>& before = {});

}  // namespace nanwatch
