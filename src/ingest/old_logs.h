#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/time.h"
#include "tail/discovery.h"

namespace nanwatch {

// Where each log ended just before a job was started. A file's time cannot tell that: the job may
// append to it before the watcher's first look.
class OldLogs {
 public:
  // Looks at the logs under `paths`, and returns what the constructor takes. May block on a disk.
  [[nodiscard]] static std::string measure(FileSystem& files, const std::vector<std::string>& paths,
                                           const WantedName& wanted);

  OldLogs(const std::string& measured, WallTime job_started);

  // How many bytes at the start of this file are older than the job. Throws as FileSystem does.
  [[nodiscard]] std::int64_t old_bytes(FileSystem& files, const std::string& path) const;

 private:
  struct End {
    std::int64_t size = 0;
    std::uint64_t hash = 0;  // Of the last bytes, which tells an append from a rewrite.
  };

  std::multimap<std::uint64_t, End> by_inode_;  // So that a log stays old when it is renamed.
  WallTime job_started_;
};

}  // namespace nanwatch
