#pragma once

#include <cstdint>
#include <vector>

#include "model/run_status.h"

namespace nanwatch {

// A run's incidents. Plain data, so that it can be saved.
struct IncidentLog {
  // Opens, refines and closes incidents to match the verdict. Returns whether anything changed.
  bool update(const Verdict& verdict, WallTime now);

  // The divergence of the latest attempt, open or not; null when it has had none.
  [[nodiscard]] const Incident* divergence(const Verdict& verdict) const;

  std::vector<Incident> incidents;  // The open ones and the latest closed ones, oldest first.
  std::int64_t total = 0;
};
BOOST_DESCRIBE_STRUCT(IncidentLog, (), (incidents, total))

}  // namespace nanwatch
