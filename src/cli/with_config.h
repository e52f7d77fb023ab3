#pragma once

#include "cli/command.h"
#include "cli/reading.h"

namespace nanwatch {

// Gives --config to a command that reads logs once. Before the command runs, `read` gets the
// file's format, parsers and rules, or those of the [[runs]] that --run names, with its paths.
// The command's `run` must keep `read` alive.
[[nodiscard]] Command with_config(Command command, ReadOptions& read);

}  // namespace nanwatch
