#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "model/run_status.h"

namespace nanwatch {

// Who on this machine has the files open for writing: kJob, kOther, or kUnknown when nobody is seen
// to. The first file that has a writer decides. The job's processes are `wrapper` and its
// descendants, and those that SLURM started for the job that we run in. May block on a disk.
[[nodiscard]] JobEvidence::Writer find_writer(const std::vector<std::string>& files, pid_t wrapper);

}  // namespace nanwatch
