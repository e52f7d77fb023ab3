#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "checkpoint/scan_result.h"

namespace nanwatch {

// What one look inside a new checkpoint found.
struct Inspection {
  bool usable = false;
  std::optional<std::int64_t> epoch;
  std::optional<std::int64_t> step;
  // Set when it was read whole and its weights hold NaN or Inf: "8 of 8 tensors hold NaN".
  std::string damage;
  bool mostly_damaged = false;  // Half of all the values of its weights.

  [[nodiscard]] ProgressMark mark() const { return {epoch, step}; }
};

[[nodiscard]] Inspection inspection_of(const ScanResult& result);

}  // namespace nanwatch
