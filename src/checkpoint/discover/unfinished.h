#pragma once

#include <vector>

#include "checkpoint/discover/checkpoint.h"

namespace nanwatch {

// Sets `lacks` in checkpoints that come oldest first. A save that was cut short between two files
// leaves nothing wrong with the ones it has written, so only what is missing can show it.
void find_unfinished(std::vector<Checkpoint>& checkpoints);

}  // namespace nanwatch
