#pragma once

#include <string>

// What `run` knows and the job's output does not. It is kept as lines beside that output, which
// parsers/endings.toml reads like any others, so that a later `why` knows it too.
namespace nanwatch {

// The last line of a launch's spool. `status` is as a shell gives it.
[[nodiscard]] std::string exit_note(int status);

// Appends a line to the notes in `folder`, unless that is empty. It gives up on a disk that hangs.
void keep_note(const std::string& folder, const std::string& note);

}  // namespace nanwatch
