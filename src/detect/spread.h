#pragma once

#include <vector>

#include "detect/dossier.h"

namespace nanwatch {

// How trouble that began at `onset` reached the workers. `troubles` has an entry for each of the
// dossier's workers: its part in that trouble, or null. A worker counts as spared at a step only
// if it logged a good record there or later.
[[nodiscard]] Spread find_spread(const Dossier& dossier,
                                 const std::vector<const Dossier::Trouble*>& troubles,
                                 const Position& onset);

// Each worker's state, with its part in the trouble.
[[nodiscard]] std::vector<WorkerState> worker_states(
    const Dossier& dossier, const std::vector<const Dossier::Trouble*>& troubles);

}  // namespace nanwatch
