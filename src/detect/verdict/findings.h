#pragma once

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// Adds what messages and the warning rules saw, marks the precursors of the onset, and sets
// `safe_until`. Call it after find_onset().
void add_findings(const AttemptEvidence& evidence, Attempt& attempt);

}  // namespace nanwatch
