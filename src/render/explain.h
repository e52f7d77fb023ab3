#pragma once

#include "ingest/run_spec.h"

namespace nanwatch {

// Prints what each line of the run's logs matched, the commonest shapes of line that matched
// nothing, and which launch each log belongs to and why. Returns whether any line was a training
// record. Throws when a log cannot be read.
[[nodiscard]] bool explain_logs(const RunSpec& spec);

}  // namespace nanwatch
