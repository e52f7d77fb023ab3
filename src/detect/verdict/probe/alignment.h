#pragma once

#include "detect/verdict/probe/probed_launch.h"

namespace nanwatch {

// A moment of the probe in the numbers of the log that `logged` was judged from. They are tied by
// the lines that the probe saw being printed. Empty where those do not prove it.
[[nodiscard]] Position align(const ProbeMoment& moment, const ProbedLaunch& launch,
                             const Attempt& logged);

}  // namespace nanwatch
