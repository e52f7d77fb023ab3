#pragma once

#include <string>
#include <vector>

#include "render/verdict_words.h"
#include "util/json.h"

// What the probe adds to an answer, in words and as JSON.
namespace nanwatch {

// The rows about the latest attempt's origin and stacks, and what became of an earlier origin.
void add_origin_facts(const Verdict& verdict, std::vector<Fact>& facts);

// "forward pass of blocks.1.gate (inputs finite, output NaN)"
[[nodiscard]] std::string origin_phase_text(const Origin& origin);

// "rank 1 on node17, " and then that.
[[nodiscard]] std::string origin_place_text(const Origin& origin);

// How to get the exact batch, where the answer is only an interval. Otherwise empty.
[[nodiscard]] std::string probe_hint(const Attempt& attempt);

// Sets "origin" and "stacks".
void add_origin_json(const Attempt& attempt, Json& json);

}  // namespace nanwatch
