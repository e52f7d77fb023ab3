#pragma once

#include <unistd.h>

#include <functional>
#include <optional>
#include <vector>

#include "cli/reading.h"
#include "cli/scan_child.h"
#include "daemon/daemon.h"

namespace nanwatch {

// What `watch` and `run` share.
struct WatchOptions {
  ReadOptions read;
  bool json = false;
  std::optional<double> poll_seconds;
  bool no_inotify = false;
  std::optional<double> network_calls;
  std::optional<double> retention_days;
  DaemonScanOptions scan;
  int incident_fd = STDOUT_FILENO;
};

[[nodiscard]] std::vector<Option> watch_options(WatchOptions& options);

// Throws for a value out of range.
[[nodiscard]] DaemonSettings settings_of(const WatchOptions& options);

// Builds the daemon and runs it until a signal or the end of the job. Returns the exit status.
int run_watcher(WatchOptions& options);

}  // namespace nanwatch
