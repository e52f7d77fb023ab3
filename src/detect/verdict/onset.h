#pragma once

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// Sets the attempt's status, response, onset, last finite record, spread and workers, and adds the
// finding that says why.
void find_onset(const AttemptEvidence& evidence, Attempt& attempt);

}  // namespace nanwatch
