#pragma once

#include <optional>
#include <string>

#include "checkpoint/count/engine.h"
#include "checkpoint/scan_cache.h"

namespace nanwatch {

// What `scan` prints. Every checkpoint must have been scanned.
[[nodiscard]] std::string scan_answer_json(const ScanCache& scans,
                                           const std::optional<std::string>& resume_from,
                                           const ScanEngine& engine);
// `listed` is the most damaged tensors to name in each part of a checkpoint.
[[nodiscard]] std::string scan_answer_text(const ScanCache& scans,
                                           const std::optional<std::string>& resume_from,
                                           const std::string& device, std::size_t listed);

}  // namespace nanwatch
