#pragma once

#include "detect/dossier.h"

namespace nanwatch {

// Adds what messages and the warning rules saw, marks the precursors of the onset, and sets
// `safe_until`. Call it after find_onset().
void add_findings(const Dossier& dossier, Attempt& attempt);

}  // namespace nanwatch
