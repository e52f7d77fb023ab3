#pragma once

#include <optional>

#include "detect/dossier.h"

namespace nanwatch {

// Sets `ending` and `suspect_ranks` from the closing lines and, when a daemon gives the time, from
// how long the workers have been quiet. Call it after find_onset().
void find_ending(const Dossier& dossier, std::optional<WallTime> now, Attempt& attempt);

}  // namespace nanwatch
