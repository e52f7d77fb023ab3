#pragma once

#include <vector>

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// How trouble that began at `onset` reached the workers. A worker counts as spared at a step only
// if it logged a good record there or later.
[[nodiscard]] Spread find_spread(const AttemptEvidence& evidence, const EpisodeByWorker& episodes,
                                 const Position& onset);

// Makes the ranks that the trainer names in these events the origin. Returns the hosts named with
// them.
std::vector<std::string> name_culprits(const std::vector<const PlacedEvent*>& events,
                                       Spread& spread);

// Each worker's state, with its part in the trouble.
[[nodiscard]] std::vector<WorkerState> worker_states(const AttemptEvidence& evidence,
                                                     const EpisodeByWorker& episodes);

}  // namespace nanwatch
