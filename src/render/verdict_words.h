#pragma once

#include <string>
#include <vector>

#include "model/phrases.h"
#include "model/verdict.h"

// The verdict in words, the same in the terminal, an alert and the page. Plain text that may hold
// anything a log does: escape it for wherever it goes.
namespace nanwatch {

// "DIVERGED", "STALLED", "CRASHED", "CANCELLED", "RECOVERED", "HEALTHY" or "WAITING".
[[nodiscard]] std::string_view headline_word(const Attempt& attempt);

// "icefall, 8 ranks, attempt 2 of 2"
[[nodiscard]] std::string run_description(const Verdict& verdict);

// One row of the answer.
struct Fact {
  std::string label;  // "first NaN"
  std::string text;
  std::string source;  // "FILE:LINE", or empty.
};

[[nodiscard]] std::vector<Fact> facts_of(const Verdict& verdict);

}  // namespace nanwatch
