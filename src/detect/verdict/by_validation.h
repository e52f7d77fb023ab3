#pragma once

#include <optional>
#include <span>

#include "detect/verdict/judge.h"

namespace nanwatch {

// The judgement on a run that has no training record, from the validation losses that stand in for
// them. It is never confirmed, and stops no job. Empty when there are too few to be a series.
[[nodiscard]] std::optional<Judgement> judge_by_validation(std::span<const LogView> logs,
                                                           const RuleBook& rule_book,
                                                           const Circumstances& given);

}  // namespace nanwatch
