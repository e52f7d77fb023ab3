#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

struct SlurmJob {
  // "4711", or "4711_3" for a task of an array: to scancel, the plain number of the task that
  // shares the array's own means the whole array.
  std::string id;
  std::string state;  // "RUNNING"
  int restarts = 0;
  std::vector<std::string> outputs;  // Globs. Empty for a job with no batch script.

  [[nodiscard]] bool running() const { return state == "RUNNING"; }
  // A requeued job is not over: it is pending again.
  [[nodiscard]] bool over() const;
};

// The job that this process runs in, in the form of SlurmJob::id. Empty outside SLURM.
[[nodiscard]] std::string own_slurm_job();

// Reads what `scontrol show job` prints. Throws unless it is about exactly one job.
[[nodiscard]] SlurmJob parse_slurm_job(std::string_view listing);

// Asks scontrol. Empty when SLURM knows no such job. Throws when it cannot say.
[[nodiscard]] std::optional<SlurmJob> find_slurm_job(const std::string& id,
                                                     const std::stop_token& stop = {});

// Blocks until the job is over, and returns true, or until asked to stop. Every answer of
// scontrol, the last included, goes to `on_poll`.
bool await_slurm_job(const std::string& id, const std::function<void(const SlurmJob&)>& on_poll,
                     const std::stop_token& stop);

}  // namespace nanwatch
