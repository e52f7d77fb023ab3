#pragma once

#include <vector>

#include "detect/attempts/attempt_logs.h"

namespace nanwatch {

// Joins each worker's segments until a start, a truncation or a counter going back separates them,
// and sets copies aside. `segments` are in order. The result has one list for each worker.
[[nodiscard]] std::vector<std::vector<WorkerHistory>> join_histories(
    const std::vector<PlacedSegment>& segments);

}  // namespace nanwatch
