#pragma once

#include <string>
#include <vector>

#include "checkpoint/discover/checkpoint.h"

namespace nanwatch {

// Sorts by the step or epoch in the file or its name, and sets `mark` and `written`. Copying
// changes modification times, so they only break ties.
void put_in_order(std::vector<Checkpoint>& checkpoints, MarksFrom marks);

// The same for checkpoints in one folder whose names differ only in their numbers.
[[nodiscard]] std::string series_of(const Checkpoint& checkpoint);

}  // namespace nanwatch
