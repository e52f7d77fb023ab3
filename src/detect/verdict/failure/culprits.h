#pragma once

#include "detect/verdict/failure/first_cause.h"

namespace nanwatch {

// The ranks that the others were waiting for when a collective timed out. Empty when the logs
// cannot tell.
[[nodiscard]] std::vector<Rank> awaited_ranks(const AttemptEvidence& evidence, const Signs& signs);

// Sets where the failure began: its ranks, hosts and worker.
void find_culprits(const AttemptEvidence& evidence, const Signs& signs, const Sign& cause,
                   Failure& failure);

}  // namespace nanwatch
