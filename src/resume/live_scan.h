#pragma once

#include <string>

#include "checkpoint/count/read_throttle.h"
#include "checkpoint/scan_cache.h"
#include "model/time.h"
#include "resume/history.h"

namespace nanwatch {

struct LiveScan {
  ScanCache::Scan scan;
  ReadThrottle& throttle;
  std::string keep_folder;  // Empty: keep nothing.
  Duration settle{10'000};  // A file that has not changed for this long is not being written.
  Duration limit{900'000};  // On all waiting for files.
};

// advise() beside a job that is still saving, overwriting and deleting. It copies the checkpoint to
// resume from before it reads any other, and waits for one that is being written.
[[nodiscard]] ResumeAdvice advise_live(const RunHistory& history, const LiveScan& settings);

}  // namespace nanwatch
