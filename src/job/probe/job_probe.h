#pragma once

#include <filesystem>
#include <string>

#include "job/spool_files.h"

namespace nanwatch {

// Puts the probe into the processes that are started while this exists. The package and the saved
// batches go into .probe in the job's folder, where nothing takes a batch for a checkpoint. The
// logs go beside the launch's output. What cannot be set up is a warning, never an error.
class JobProbe {
 public:
  // An empty `level` does nothing. It changes the environment, so no other thread may run.
  JobProbe(const std::string& level, const SpoolSettings& spool);
  JobProbe(const JobProbe&) = delete;
  JobProbe& operator=(const JobProbe&) = delete;
  // Warns if no process wrote a log.
  ~JobProbe();

 private:
  std::filesystem::path logs_;  // Empty unless the probe was set up.
};

}  // namespace nanwatch
