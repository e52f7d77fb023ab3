#pragma once

#include "cli/command.h"

namespace nanwatch {

// Each is defined in the file of its name.

}  // namespace nanwatch
