#pragma once

#include "detect/verdict/probe/probed_launch.h"

namespace nanwatch {

// The rank whose fault came first, of those that have one in `which`. Null when none has.
[[nodiscard]] const ProbedRank* first_at_fault(const ProbedLaunch& launch,
                                               std::optional<ProbeFault> ProbeNotes::* which);

// The origin that `first`'s open fault shows, without a position.
[[nodiscard]] Origin origin_of(const ProbedRank& first, const ProbedLaunch& launch);

// Adds what the ranks' logs say besides an origin: a bad batch that was survived, and any gap in
// what the probe saw.
void add_probe_findings(const ProbedLaunch& launch, Attempt& attempt);

}  // namespace nanwatch
