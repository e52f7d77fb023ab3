#pragma once

#include "checkpoint/scan_result.h"
#include "util/json.h"

namespace nanwatch {

// One item of `checkpoints` in `scan --json`.
[[nodiscard]] Json scan_result_json(const ScanResult& result);

}  // namespace nanwatch
