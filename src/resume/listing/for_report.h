#pragma once

#include <string>
#include <vector>

#include "resume/listing/listing.h"
#include "resume/scan_session.h"

namespace nanwatch {

// Lists the checkpoints under a run's paths, once its verdict has its advice. With a session, it
// also scans the two around the onset of each of the last few earlier attempts that diverged.
[[nodiscard]] std::vector<ListedCheckpoint> listing_for_report(
    const Verdict& verdict, const std::vector<std::string>& paths, ScanSession* session);

}  // namespace nanwatch
