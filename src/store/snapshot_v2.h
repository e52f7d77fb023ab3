#pragma once

#include "store/log_state.h"

namespace nanwatch::v2 {

// A snapshot of version 2 reads as today's, but its rules meant something else by their states.
void upgrade(LogState& state);

}  // namespace nanwatch::v2
