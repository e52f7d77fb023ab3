#pragma once

#include <string>

#include "checkpoint/scan_result.h"
#include "util/terminal.h"

namespace nanwatch {

// One line for a sound checkpoint. Otherwise the damage by part, with up to `listed` of each
// part's worst tensors.
[[nodiscard]] std::string scan_result_text(const ScanResult& result, const Palette& palette,
                                           std::size_t listed);

}  // namespace nanwatch
