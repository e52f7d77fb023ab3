#pragma once

#include <vector>

#include "detect/attempts/timeline.h"

namespace nanwatch {

struct GroupedLaunches {
  std::vector<AttemptLogs> launches;  // Oldest first.
  std::vector<Period> periods;        // One for each.
};

// Groups the histories of different workers into launches. `workers` has each worker's, in order.
[[nodiscard]] GroupedLaunches group_into_launches(std::vector<std::vector<WorkerHistory>> workers);

}  // namespace nanwatch
