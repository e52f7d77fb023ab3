#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace nanwatch {

// This process's place among the tasks that srun or mpirun started.
struct TaskLaunch {
  std::size_t task = 0;
  std::size_t tasks = 1;
  std::size_t local_task = 0;  // Its number on its own node.
  std::string id;              // The same in every task; letters, digits and dashes.
  // The launcher started this very process. A batch script, or a training job that runs nanwatch
  // from each rank, inherits the same variables but has no peers to wait for.
  bool direct = false;
};

// Empty outside a launch of several tasks.
[[nodiscard]] std::optional<TaskLaunch> current_launch();

}  // namespace nanwatch
