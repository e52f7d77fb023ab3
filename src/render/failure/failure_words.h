#pragma once

#include <string>
#include <vector>

#include "render/verdict_words.h"

namespace nanwatch {

// Whether a failure is the worst thing that happened to the attempt.
[[nodiscard]] bool leads_with_failure(const Attempt& attempt);

// "rank 5 on node17 ran out of GPU memory; the loss was finite to the end"
[[nodiscard]] std::string failure_headline(const Attempt& attempt);

// The last frames and the error, one a line.
[[nodiscard]] std::string error_with_frames(const Failure& failure);

// The latest attempt must have a failure.
void add_failure_facts(const Verdict& verdict, std::vector<Fact>& facts);

// Adds nothing for a cancellation, or for an attempt without a failure.
void add_earlier_failure(const Verdict& verdict, const Attempt& earlier, std::vector<Fact>& facts);

}  // namespace nanwatch
