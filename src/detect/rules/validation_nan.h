#pragma once

#include "detect/rules/rule.h"

namespace nanwatch {

// A validation loss is NaN or infinite.
class ValidationNan final : public Rule, public WarnsOfRecords {
 public:
  ValidationNan() : Rule("validation_nan") {}

  void warn(const Sample& sample, RuleStates& states,
            std::vector<Warning>& warnings) const override {
    const bool is_validation = sample.layout.kind == RecordKind::kValidation;
    if (!is_validation && !sample.layout.first(Role::kValidation)) return;
    auto bad = sample.nonfinite(Role::kValidation);
    if (const auto loss = sample.nonfinite(Role::kLoss);
        is_validation && loss && (!bad || loss < bad))
      bad = loss;
    // A progress bar repeats the last validation's value at every step.
    const bool is_new = (bad && is_validation) || states.has_lasted(name, bad.has_value(), 1);
    if (!is_new) return;
    warnings.push_back(warning_about(sample, *bad, name, EventKind::kWarning, ", in validation"));
    warnings.back().in_validation = true;
  }

  void warn_of_side_record(const Sample& sample, RuleStates& states,
                           std::vector<Warning>& warnings) const override {
    warn(sample, states, warnings);
  }
};

}  // namespace nanwatch
