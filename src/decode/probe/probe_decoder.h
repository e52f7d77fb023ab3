#pragma once

#include "record/decoder.h"

namespace nanwatch {

// Reads the logs that probe/ writes: a record for each update, and ProbeNotes for the rest.
[[nodiscard]] DecoderKind probe_decoder();

}  // namespace nanwatch
