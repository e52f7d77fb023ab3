#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "job/stop_plan.h"
#include "model/run_status.h"

namespace nanwatch {

// What a job's follower tells the daemon. Each is called on the follower's thread.
struct JobEvents {
  std::function<void(std::vector<std::string> globs)> new_outputs;
  std::function<void()> ended;
  std::function<void()> hurry;    // The wrapper has been told to terminate, or has gone.
  std::function<void()> printed;  // Something, though perhaps not a whole line.
  std::function<void()> no_room;  // On the disk of the job's folder.
};

// The job that a daemon is bound to: a wrapped command, a SLURM job or a process.
struct BoundJob {
  bool wrapped = false;
  std::optional<ProcessId> process;
  std::string slurm_job;
  std::vector<std::string> outputs;  // Where SLURM first said that it puts them.
  std::optional<StopSettings> stop;

  // Blocks until the job has ended or `cancel` is set. Returns the outputs that SLURM last named
  // and that were never found.
  [[nodiscard]] std::vector<std::string> follow(const JobEvents& events,
                                                const std::stop_token& cancel) const;
};

// Whether the verdict should be printed as the job's. Says so when it is only about earlier
// launches.
[[nodiscard]] bool answer_is_about_job(const BoundJob& job, const RunStatus& run);

}  // namespace nanwatch
