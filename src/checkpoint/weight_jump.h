#pragma once

#include <optional>

#include "checkpoint/scan_result.h"

// Finds weights that exploded between two checkpoints without becoming NaN or Inf.
namespace nanwatch {

// False when no earlier checkpoint could show a widespread jump, so that none need be read.
[[nodiscard]] bool may_have_jumped(const ScanResult& result);
[[nodiscard]] std::optional<WeightJump> jump_between(const ScanResult& earlier,
                                                     const ScanResult& later);

}  // namespace nanwatch
