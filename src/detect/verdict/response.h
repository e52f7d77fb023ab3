#pragma once

#include <vector>

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// The rule that answers for a non-finite event: the one that reported it, or else trainer_message.
[[nodiscard]] const Rule& rule_of_event(const Rules& rules, const EventTally& tally);

// Sets whether a diverged attempt is confirmed, wants a scan and may be stopped, from the episodes
// and the standing events that show its divergence. Returns whether any of their rules alerts.
bool decide_response(const AttemptEvidence& evidence, const EpisodeByWorker& episodes,
                     const std::vector<const PlacedEvent*>& events, Attempt& attempt);

}  // namespace nanwatch
