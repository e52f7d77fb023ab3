#pragma once

#include <string>
#include <vector>

#include "detect/attempts/attempt_logs.h"

namespace nanwatch {

// A table of each launch's segments, with the clue that placed each. Safe to write to a terminal.
[[nodiscard]] std::string launches_text(const std::vector<AttemptLogs>& launches);

}  // namespace nanwatch
