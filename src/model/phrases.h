#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/verdict.h"

// The phrases that findings and incidents carry in their summaries. All other words are in render/.
namespace nanwatch {

// "rank 2", "ranks 0-3, 7"; long lists end in "and N more".
[[nodiscard]] std::string ranks_text(const std::vector<Rank>& sorted);

// "loss=nan simple_loss=inf", or the message in quotes.
[[nodiscard]] std::string onset_detail(const Onset& onset);

// "diverged at epoch 2, batch 73: loss=nan; rank 2 first, then 3 others"
[[nodiscard]] std::string one_line_summary(const Attempt& attempt, std::string_view step_word);

// "rank 2 first, then 3 others"; empty when there is nothing to say. The attempt has an onset.
[[nodiscard]] std::string spread_text(const Attempt& attempt, std::string_view step_word);

// "rank 5 on node17 ran out of GPU memory"
[[nodiscard]] std::string failure_text(const Failure& failure);

// "crashed after step 40: rank 5 on node17 ran out of GPU memory: torch.OutOfMemoryError: ..."
[[nodiscard]] std::string failure_summary(const Failure& failure, std::string_view step_word);

}  // namespace nanwatch
