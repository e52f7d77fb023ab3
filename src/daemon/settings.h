#pragma once

#include <memory>
#include <optional>
#include <string>

#include "model/time.h"
#include "tail/file_system.h"

namespace nanwatch {

struct DaemonSettings {
  std::string database;  // Empty: keep nothing.
  Duration poll_interval{1000};
  Duration quiet_poll_interval{10000};  // What quiet files back off to, when there are many.
  bool use_inotify = true;
  // A read costs several times what a line does. So in a run with more logs than this, one that is
  // written to again within `gather_for` of a read is left that long to gather lines.
  std::size_t logs_before_gathering = 8192;
  Duration gather_for{1250};
  double network_calls_per_second = 500;  // Budget for files on a network file system.
  std::optional<Duration> retention;      // Drop the series of runs idle for longer.
  Duration job_end_deadline{120000};      // For scans and alerts once the job has ended.
  Duration signal_deadline{10000};        // The same after SIGTERM or SIGINT.
  Duration stuck_after{5000};  // A read that takes longer is reported, and not waited for.
  std::size_t unstored_bytes = 48 << 20;  // Beyond this, rows are dropped and read again later.
  std::shared_ptr<FileSystem> files = std::make_shared<FileSystem>();
};

}  // namespace nanwatch
