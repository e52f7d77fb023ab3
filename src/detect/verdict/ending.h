#pragma once

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// What the closing events leave open.
struct Prospects {
  bool may_be_alive = true;
  bool ends_in_uncaught_error = false;  // By the look of its traceback; nothing else says so.
};

// Sets `ending`, `failure` and `suspect_ranks` from the closing events; without any, a `watched`
// attempt is running. Call it after find_onset().
[[nodiscard]] Prospects find_ending(const AttemptEvidence& evidence, bool watched,
                                    Attempt& attempt);

}  // namespace nanwatch
