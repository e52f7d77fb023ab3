#pragma once

#include "cli/command.h"

namespace nanwatch {

// The command that prints a bash completion script for `commands`, which must outlive it.
//
// An option's value completes to its choices if it has any. Otherwise its `value_name` decides:
// DIR is a folder; FILE, LOG and PATH are files; PROGRAM and COMMAND are programs. Positional
// arguments are files, and --format is a built-in parser.
[[nodiscard]] Command completion_command(const std::vector<Command>& commands);

}  // namespace nanwatch
