#include "checkpoint/distributed/launch.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <fstream>

namespace nanwatch {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<std::size_t> number(const char* name) {
  const std::string text = variable(name);
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<TaskLaunch> launch_from(const char* task, const char* tasks, const char* local_task,
                                      std::string id, bool direct) {
  if (!number(task) || !number(tasks) || *number(task) >= *number(tasks)) return std::nullopt;
  std::ranges::replace_if(id, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return TaskLaunch{*number(task), *number(tasks), number(local_task).value_or(0), id, direct};
}

// MPI launchers do not tell a task its process id, but they are its parent.
bool parent_is_mpi_launcher() {
  std::string name;
  std::ifstream("/proc/" + std::to_string(::getppid()) + "/comm") >> name;
  return std::ranges::any_of(std::initializer_list<const char*>{"mpirun", "mpiexec", "orte", "prte",
                                                                "hydra_", "pmi_proxy"},
                             [&](const char* launcher) { return name.starts_with(launcher); });
}

}  // namespace

std::optional<TaskLaunch> current_launch() {
  const std::string step = variable("SLURM_JOB_ID") + '-' + variable("SLURM_STEP_ID");
  const bool under_mpi = parent_is_mpi_launcher();
  // Innermost first, since mpirun may run inside a SLURM job.
  const std::optional<TaskLaunch> launches[] = {
      launch_from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
                  variable("PMIX_NAMESPACE"), under_mpi),
      launch_from("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID",
                  "pmi-" + variable("SLURM_JOB_ID") + '-' + variable("PMI_SIZE"), under_mpi),
      launch_from("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", step,
                  variable("SLURM_TASK_PID") == std::to_string(::getpid()))};
  std::optional<TaskLaunch> chosen;
  for (const std::optional<TaskLaunch>& launch : launches) {
    if (launch && (!chosen || (launch->direct && !chosen->direct))) chosen = launch;
  }
  return chosen && chosen->tasks > 1 ? chosen : std::nullopt;
}

}  // namespace nanwatch
