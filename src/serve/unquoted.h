#pragma once

#include "model/run_status.h"

namespace nanwatch {

// A run as other users of the machine may see it. Log lines, tracebacks and samples can hold the
// job's data, so they are replaced, and so is any summary that may quote one.
[[nodiscard]] RunStatus without_quotes(RunStatus run);

}  // namespace nanwatch
