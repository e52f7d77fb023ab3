#pragma once

#include <string>
#include <vector>

#include "cli/scan_session.h"
#include "daemon/daemon.h"

namespace nanwatch {

// The flags of the scan that a daemon starts when a run diverges.
struct DaemonScanOptions {
  bool no_scan = false;
  ScanOptions scan{.device = "auto", .threads = 2, .megabytes_per_second = 400};
  std::string launcher;
  std::string keep_folder;
};
[[nodiscard]] std::vector<Option> daemon_scan_options(DaemonScanOptions& options);

// Has the daemon scan in a child process, so that a hung read, a bad file or a GPU fault costs it
// nothing. Throws now for options that could not work then.
void add_scan(Daemon& daemon, const DaemonScanOptions& options);

}  // namespace nanwatch
