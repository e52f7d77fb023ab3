#pragma once

#include <string>

#include "model/verdict.h"
#include "util/terminal.h"

namespace nanwatch {

// The verdict as `why` prints it. Safe to write to a terminal.
[[nodiscard]] std::string answer_text(const Verdict& verdict, const Palette& palette);

// The verdict's first word, in its colour.
[[nodiscard]] std::string painted_headline(const Attempt& attempt, const Palette& palette);

}  // namespace nanwatch
