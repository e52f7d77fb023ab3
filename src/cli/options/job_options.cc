#include "cli/options/job_options.h"

#include <algorithm>

#include "cli/flag_values.h"
#include "job/slurm.h"
#include "util/error.h"
#include "util/process.h"

namespace nanwatch {
namespace {

std::optional<ProcessId> process_of(const JobOptions& options) {
  if (!options.pid && !options.wrapped) return std::nullopt;
  const std::int64_t pid = options.pid.value_or(0);
  const auto found =
      pid > 1 && pid <= INT32_MAX ? ProcessId::find(static_cast<pid_t>(pid)) : std::nullopt;
  // A wrapped command may not have started yet, or be over already.
  if (found || options.wrapped) return found.value_or(ProcessId{});
  throw Error("--pid: there is no process {} to watch on this machine", pid);
}

Action action_named(const std::string& name) {
  return name.empty() ? Action::kNothing : name == "stop" ? Action::kStop : Action::kRequeue;
}

// The first flag that asks for `action`, or for any when that is empty. Empty when none does.
std::string flag_asking(const JobOptions& options, std::string_view action) {
  for (const auto& [flag, value] :
       {std::pair("--on-diverge", &options.on_diverge), std::pair("--on-stall", &options.on_stall),
        std::pair("--on-crash", &options.on_crash)}) {
    if (!value->empty() && (action.empty() || *value == action)) return flag;
  }
  return "";
}

StopSettings stop_settings(const JobOptions& options, const BoundJob& job) {
  if (!options.on_crash.empty() && !job.wrapped) {
    throw Error(
        "--on-crash must act before the batch script ends\n  fix: start the job with nanwatch run");
  }
  StopSettings stop{.on_diverge = action_named(options.on_diverge),
                    .on_stall = action_named(options.on_stall),
                    .on_crash = action_named(options.on_crash),
                    .wraps_job = job.wrapped,
                    .dry_run = options.dry_run};
  const bool by_signal =
      options.stop_by.empty() ? job.process.has_value() : options.stop_by == "signal";
  if (by_signal && !job.process) {
    throw Error("--stop-by signal needs a process\n  fix: use --pid PID, or nanwatch run");
  }
  if (by_signal) stop.process = job.process;
  if (const std::string requeues = flag_asking(options, "requeue");
      !requeues.empty() || !by_signal) {
    const std::string flag = requeues.empty() ? "--stop-by scancel" : requeues + " requeue";
    if (job.slurm_job.empty()) {
      throw Error("{} needs a SLURM job\n  fix: use it in a batch script, or with watch --job ID",
                  flag);
    }
    for (const char* program : {"scontrol", "scancel"}) {
      if (!is_program(program)) throw Error("{} needs {}, which is not in PATH", flag, program);
    }
    stop.slurm_job = job.slurm_job;
    const char* restarts = std::getenv("SLURM_RESTART_COUNT");
    if (restarts != nullptr && job.slurm_job == own_slurm_job()) {
      stop.restart_count = static_cast<int>(std::strtol(restarts, nullptr, 10));
    }
  }
  if (options.max_requeues) stop.max_requeues = static_cast<int>(*options.max_requeues);
  if (options.stop_wait) stop.scan_wait = of_seconds(*options.stop_wait);
  return stop;
}

}  // namespace

std::vector<Option> stop_options(JobOptions& options) {
  return {{"--on-diverge",
           &options.on_diverge,
           "ACTION",
           "What to do to the job once it has diverged for certain",
           {"stop", "requeue"}},
          {"--on-stall",
           &options.on_stall,
           "ACTION",
           "What to do once it has printed and written nothing for the stall time",
           {"stop", "requeue"}},
          {"--on-crash",
           &options.on_crash,
           "ACTION",
           "What to do when it dies of something that a restart can cure",
           {"requeue"}},
          {"--stop-by",
           &options.stop_by,
           "WAY",
           "How to stop it (default: signal, or scancel with --job)",
           {"signal", "scancel"}},
          {"--dry-run", &options.dry_run, "", "Only say what would be done to the job"},
          {"--max-requeues", &options.max_requeues, "N",
           "Stop a job that has restarted this often instead (default: 3)"},
          {"--stop-wait", &options.stop_wait, "SECONDS",
           "How long stopping waits for the checkpoint scan (default: 300)"},
          {"--end-wait", &options.end_wait, "SECONDS",
           "How long scans and alerts get after the job's end (default: 120)"}};
}

std::vector<Option> binding_options(JobOptions& options) {
  return {{"--job", &options.slurm_job, "ID", "Watch this SLURM job's output, and end with it"},
          {"--pid", &options.pid, "PID", "The job is this process; end with it"}};
}

std::vector<Option> spool_options(JobOptions& options) {
  return {{"--spool-dir", &options.spool_folder, "DIR",
           "Where each job's output and database are kept (default: .nanwatch)"},
          {"--spool-limit", &options.spool_megabytes, "MB",
           "How much of a job's newest output is kept (default: 1024)"}};
}

void check_job_numbers(const JobOptions& options) {
  within(static_cast<double>(options.max_requeues.value_or(0)), 0, 1000, "--max-requeues");
  within(options.stop_wait.value_or(0), 0, 86400, "--stop-wait");
  within(options.spool_megabytes.value_or(1), 1, 1e9, "--spool-limit");
}

std::optional<BoundJob> bind_job(const JobOptions& options) {
  check_job_numbers(options);
  const std::string acting = flag_asking(options, "");
  if (options.dry_run && acting.empty()) {
    throw Error("--dry-run has nothing to try\n  fix: add --on-diverge stop or requeue");
  }
  BoundJob job{.wrapped = options.wrapped, .process = process_of(options)};
  if (options.wrapped) job.slurm_job = own_slurm_job();
  if (!options.slurm_job.empty()) {
    const std::optional<SlurmJob> found = find_slurm_job(options.slurm_job);
    if (!found) {
      throw Error(
          "SLURM knows no job {}\n  fix: for a job that is over, use nanwatch why on its log",
          options.slurm_job);
    }
    job.slurm_job = found->id;
    job.outputs = found->outputs;
  }
  const bool bound = job.process || !job.slurm_job.empty();
  if (acting.empty()) return bound ? std::optional(job) : std::nullopt;
  if (!bound) {
    throw Error("{} needs to know the job\n  fix: add --job ID or --pid PID, or use run", acting);
  }
  job.stop = stop_settings(options, job);
  return job;
}

}  // namespace nanwatch
