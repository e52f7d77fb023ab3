#pragma once

#include <optional>

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// The furthest record before `onset` that any worker logged as good, or else `best`.
[[nodiscard]] std::optional<Citation> last_finite_before(const Position& onset,
                                                         const AttemptEvidence& evidence,
                                                         const EpisodeByWorker& episodes,
                                                         std::optional<Citation> best);

}  // namespace nanwatch
