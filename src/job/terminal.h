#pragma once

#include <optional>

#include "util/fd.h"

namespace nanwatch {

// A pseudo-terminal that stands in for one of ours, so that a program draws its bars and colours
// as it would there. It passes bytes unchanged, and is nobody's controlling terminal: the keyboard
// and job control stay with the real one.
struct StandInTerminal {
  // Empty when `real` is no terminal, or the system has none to spare.
  [[nodiscard]] static std::optional<StandInTerminal> like(int real);

  Fd reader;
  Fd writer;
};

// Gives the terminal `to` the size of `from`.
void copy_terminal_size(int from, int to);

}  // namespace nanwatch
