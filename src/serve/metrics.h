#pragma once

#include <string>

#include "model/run_status.h"

namespace nanwatch {

inline constexpr std::size_t kDefaultRanksInMetrics = 16;

// Prometheus's text format; docs/metrics.md lists the metrics. At most `most_ranks` ranks of a run
// get series of their own, those that the verdict points at first.
[[nodiscard]] std::string metrics_text(const DaemonStatus& status, std::size_t most_ranks);

}  // namespace nanwatch
