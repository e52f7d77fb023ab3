#pragma once

#include <vector>

#include "render/verdict_words.h"

namespace nanwatch {

// The rows that a scan adds to facts_of(): the narrower onset window, and where to resume.
void add_resume_facts(const Verdict& verdict, std::vector<Fact>& facts);

}  // namespace nanwatch
