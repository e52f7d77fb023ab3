#pragma once

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// Adds what the source's file has to say about the latest attempt's outcome: how to read its log,
// and what to do next. `evidence` has a source.
void add_advice(const AttemptEvidence& evidence, Verdict& verdict);

// The earlier attempt that died at the same step or on the same host, if there is one.
[[nodiscard]] std::optional<Repeat> find_repeat(const Attempt& attempt,
                                                const std::vector<Attempt>& earlier);

}  // namespace nanwatch
