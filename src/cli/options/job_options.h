#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "job/bound_job.h"

namespace nanwatch {

// Which job the daemon is bound to, and what it may do to it.
struct JobOptions {
  std::string slurm_job;
  std::optional<std::int64_t> pid;
  bool wrapped = false;  // By `run`. Then `pid` is its command, once that has started.

  std::string on_diverge;
  std::string on_stall;
  std::string on_crash;
  std::string stop_by;
  bool dry_run = false;
  std::optional<std::int64_t> max_requeues;
  std::optional<double> stop_wait;
  std::optional<double> end_wait;

  std::string spool_folder = ".nanwatch";
  std::optional<double> spool_megabytes;
};

[[nodiscard]] std::vector<Option> stop_options(JobOptions& options);
[[nodiscard]] std::vector<Option> binding_options(JobOptions& options);  // Only for `watch`.
[[nodiscard]] std::vector<Option> spool_options(JobOptions& options);    // Only for `run`.

// Throws for one that is out of range.
void check_job_numbers(const JobOptions& options);

// Empty when the options name no job. Throws when there is no such job, or they ask for something
// that cannot be done to it.
[[nodiscard]] std::optional<BoundJob> bind_job(const JobOptions& options);

}  // namespace nanwatch
