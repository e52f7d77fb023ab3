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
  std::string partition;
  std::string nodes;  // These three are SLURM's lists, as in "gpu[01-04]", or empty.
  std::string required_nodes;
  std::string excluded_nodes;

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

// How to keep a job off nodes that failed.
struct NodeExclusion {
  std::vector<std::string> nodes;  // In SLURM's names.
  std::string list;                // Those and the ones that were excluded before.
  std::string problem;             // Why `nodes` is empty.
};

// Ask while the job runs. `hosts` are as a log names them, and may be empty for a job of one node.
// It never leaves the job too few nodes to start on, which SLURM would accept.
[[nodiscard]] NodeExclusion plan_exclusion(const std::string& id,
                                           const std::vector<std::string>& hosts,
                                           const std::stop_token& stop);

// Works only once the job has been requeued. Returns what went wrong, or nothing.
[[nodiscard]] std::string exclude_nodes(const std::string& id, const NodeExclusion& exclusion,
                                        const std::stop_token& stop);

}  // namespace nanwatch
