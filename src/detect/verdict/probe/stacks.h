#pragma once

#include "detect/verdict/probe/probed_launch.h"

namespace nanwatch {

// If the attempt hung or was cancelled, groups the ranks by where they stood. In a hang, a group
// that stands out becomes the suspect.
void add_stacks(const ProbedLaunch& launch, Attempt& attempt);

}  // namespace nanwatch
