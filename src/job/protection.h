#pragma once

#include <optional>
#include <string>

#include "job/stop_plan.h"

namespace nanwatch {

// One line on what can be seen of a job and what would be done to it, or what is missing and the
// remedy. It holds no counts, so it changes only when the protection does.
[[nodiscard]] std::string protection_text(const JobEvidence& job,
                                          const std::optional<StopSettings>& stop);

}  // namespace nanwatch
