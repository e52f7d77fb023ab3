#pragma once

#include <string>
#include <vector>

#include "model/verdict.h"
#include "resume/listing/listing.h"

// The page in src/render/page/, as one HTML text that loads nothing from anywhere.
namespace nanwatch {

struct ReportedRun {
  Verdict verdict;
  std::vector<ListedCheckpoint> checkpoints;
};

// Holds no data, and asks its own server for it.
[[nodiscard]] std::string live_page();

// Holds the verdict and the run's series from `database`, and works offline. Throws.
[[nodiscard]] std::string report_page(const ReportedRun& run, const std::string& database);
// The same for many runs, which it lists in the given order.
[[nodiscard]] std::string sweep_report_page(const std::vector<ReportedRun>& runs,
                                            const std::string& database);

}  // namespace nanwatch
