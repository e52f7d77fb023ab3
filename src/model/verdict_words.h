#pragma once

#include <string>
#include <vector>

#include "model/verdict.h"

// The verdict in words, the same in the terminal, an alert and the page. Plain text that may hold
// anything a log does: escape it for wherever it goes.
namespace nanwatch {

// "DIVERGED", "STALLED", "RECOVERED", "HEALTHY" or "WAITING".
[[nodiscard]] std::string_view headline_word(const Attempt& attempt);

// "icefall, 8 ranks, attempt 2 of 2"
[[nodiscard]] std::string run_description(const Verdict& verdict);

// "diverged at epoch 2, batch 73: loss=nan; rank 2 first, then 3 others"
[[nodiscard]] std::string one_line_summary(const Attempt& attempt, std::string_view step_word);

// "rank 2 first, then 3 others"; empty when there is nothing to say. The attempt has an onset.
[[nodiscard]] std::string spread_text(const Attempt& attempt, std::string_view step_word);

// One row of the answer.
struct Fact {
  std::string label;  // "first NaN"
  std::string text;
  std::string source;  // "FILE:LINE", or empty.
};

[[nodiscard]] std::vector<Fact> facts_of(const Verdict& verdict);

// "rank 2", "ranks 0-3, 7"; long lists end in "and N more".
[[nodiscard]] std::string ranks_text(const std::vector<Rank>& sorted);

}  // namespace nanwatch
