#pragma once

#include "detect/dossier.h"

namespace nanwatch {

// Sets the attempt's status, confirmation, onset, last finite record and spread, and adds the
// finding that says why.
void find_onset(const Dossier& dossier, Attempt& attempt);

}  // namespace nanwatch
