#pragma once

#include <string>
#include <vector>

#include "render/verdict_words.h"
#include "util/json.h"

// What the probe adds to an answer, in words and as JSON.
namespace nanwatch {

// The rows about the latest attempt's origin and stacks, and what became of an earlier origin.
void add_origin_facts(const Verdict& verdict, std::vector<Fact>& facts);

// How to get the exact batch, where the answer is only an interval. Otherwise empty.
[[nodiscard]] std::string probe_hint(const Attempt& attempt);

// Sets "origin" and "stacks".
void add_origin_json(const Attempt& attempt, Json& json);

}  // namespace nanwatch
