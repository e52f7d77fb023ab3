#pragma once

#include "detect/dossier.h"

namespace nanwatch {

// Marks the attempt stalled if the whole job, or a rank that the others have left behind, has been
// quiet for much longer than its own usual gap.
void find_stall(const Dossier& dossier, WallTime now, Attempt& attempt);

}  // namespace nanwatch
