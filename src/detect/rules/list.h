#pragma once

#include <memory>
#include <vector>

#include "detect/rules/rule_book.h"

namespace nanwatch {

// Every built-in rule, not yet configured.
[[nodiscard]] std::vector<std::unique_ptr<Rule>> make_built_in_rules();

// These show something to each rule that is on and looks at its kind, in the order of priority.
// Only critical rules give symptoms, and they remember() only if the segment
// `may_continue_another`.
void show_training_record(const Rules& rules, const Sample& sample, bool may_continue_another,
                          RuleStates& states, Symptoms& symptoms, std::vector<Warning>& warnings);
void show_side_record(const Rules& rules, const Sample& sample, RuleStates& states,
                      std::vector<Warning>& warnings);
void show_event(const Rules& rules, const Event& event, const Levels& levels,
                std::vector<Warning>& warnings);

}  // namespace nanwatch
