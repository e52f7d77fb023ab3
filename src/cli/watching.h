#pragma once

#include "cli/options/watch_options.h"

namespace nanwatch {

// Builds the daemon and runs it until a signal or the end of the job. Returns the exit status.
// Call load_config first.
int run_watcher(WatchOptions options);

}  // namespace nanwatch
