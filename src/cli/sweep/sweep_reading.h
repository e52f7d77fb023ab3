#pragma once

#include <vector>

#include "cli/reading.h"
#include "ingest/sweep/each_run.h"
#include "resume/scan_session.h"

namespace nanwatch {

// The verdict on each run under the paths or, with no path, in the database; worst first. Dead
// runs' checkpoints are scanned unless `session` is null. Throws when there is no run.
[[nodiscard]] std::vector<SweepRun> read_sweep(const ReadOptions& options, ScanSession* session);

}  // namespace nanwatch
