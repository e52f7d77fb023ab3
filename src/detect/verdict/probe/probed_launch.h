#pragma once

#include <vector>

#include "detect/attempts/attempt_logs.h"

namespace nanwatch {

// The probe's log of one process. It points into the summaries.
struct ProbedRank {
  [[nodiscard]] const ProbeNotes& notes() const { return *segment->probe; }
  [[nodiscard]] Rank rank() const { return segment->worker.rank.value_or(0); }

  const LogView* log = nullptr;
  const Segment* segment = nullptr;
};

// By rank.
using ProbedLaunch = std::vector<ProbedRank>;

[[nodiscard]] bool is_probe_log(const LogView& log);

}  // namespace nanwatch
