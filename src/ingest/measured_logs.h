#pragma once

#include <string>

#include "ingest/run_spec.h"
#include "util/fd.h"

namespace nanwatch {

// What OldLogs::measure() says of a run's paths, kept in memory for each watcher that `run` starts.
class MeasuredLogs {
 public:
  // Never throws, and gives up on a slow disk rather than delay the launch.
  explicit MeasuredLogs(RunSpec spec);

  // Where a child can read it. Empty when the logs were not measured.
  [[nodiscard]] std::string path() const;

 private:
  Fd file_;
};

}  // namespace nanwatch
