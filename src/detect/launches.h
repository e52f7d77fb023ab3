#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "detect/piece.h"

namespace nanwatch {

// Groups all segments into the launches that reached a record of `format`, or a non-finite
// message, oldest first.
[[nodiscard]] std::vector<Launch> find_launches(std::span<const LogView> logs,
                                                std::string_view format);

}  // namespace nanwatch
