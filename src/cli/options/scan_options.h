#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "resume/saves/folder_watch.h"
#include "resume/scan_session.h"

namespace nanwatch {

class Daemon;

// The flags of every command that scans. What they hold beforehand is shown as the default.
[[nodiscard]] std::vector<Option> scan_options(ScanOptions& options);

// The flags of the scan that a daemon starts when a run diverges.
struct DaemonScanOptions {
  bool no_scan = false;
  ScanOptions scan{.device = "auto", .threads = 2, .megabytes_per_second = 400};
  std::string launcher;
  std::string keep_folder;
};
[[nodiscard]] std::vector<Option> daemon_scan_options(DaemonScanOptions& options);

// Has the daemon scan in a child process. Throws now for options that could not work then.
void add_scan(Daemon& daemon, const DaemonScanOptions& options);

// Has the daemon look after the files of the job that it is bound to. It fills in how `watch`
// reads checkpoints and reports.
void add_folder_watch(Daemon& daemon, const DaemonScanOptions& options,
                      FolderWatch::Settings watch);

}  // namespace nanwatch
