#pragma once

#include <string_view>

#include "model/verdict.h"
#include "util/json.h"

namespace nanwatch {

// The saves and precursors that the page marks on an attempt's axis, each with `kind`, `at` and
// `text`. `scan` tells which saves are usable.
[[nodiscard]] Json chart_marks_json(const Attempt& attempt, std::string_view step_word,
                                    const ResumeAdvice& scan);

}  // namespace nanwatch
