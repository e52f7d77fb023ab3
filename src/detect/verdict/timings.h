#pragma once

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// The worker that the onset is about, or else the first. Null when none has records.
[[nodiscard]] const WorkerHistory* leading_history(const AttemptEvidence& evidence,
                                                   const Attempt& attempt);

// Sets how far the attempt got and when it saved, and draws its loss. Call it after find_onset().
void add_timings(const AttemptEvidence& evidence, Attempt& attempt);

}  // namespace nanwatch
