#pragma once

#include <optional>
#include <span>
#include <string_view>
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

// `run` keeps a launch's output and its probes' logs in one folder, named so that they sort.
[[nodiscard]] inline std::string_view launch_folder(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace nanwatch
