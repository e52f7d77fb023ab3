#pragma once

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// Sets `ending` and `suspect_ranks` from the closing events; without any, a `watched` attempt is
// running. Returns whether the job may still be alive. Call it after find_onset().
[[nodiscard]] bool find_ending(const AttemptEvidence& evidence, bool watched, Attempt& attempt);

}  // namespace nanwatch
