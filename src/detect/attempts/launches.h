#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "detect/attempts/attempt_logs.h"

namespace nanwatch {

// How segments without records of the run's source find their launch: see attach.h.
enum class Pairing { kByEvidence, kInOrder };

// Every launch that the logs show, oldest first. They are rebuilt from the records of `source`,
// and of a program of another format that ran before or after it in the same log. All other
// segments are attached to them. The result does not depend on the order of `logs`.
[[nodiscard]] std::vector<AttemptLogs> find_launches(std::span<const LogView> logs,
                                                     std::string_view source,
                                                     Pairing pairing = Pairing::kByEvidence);

}  // namespace nanwatch
