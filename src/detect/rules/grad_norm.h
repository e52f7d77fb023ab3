#pragma once

#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// The gradient norm is NaN or infinite. Once is routine, and only a clue to what follows.
class GradNorm final : public SymptomRule, public WarnsOfRecords {
 public:
  GradNorm()
      : SymptomRule("grad_norm",
                    {.text = "the gradient norm is not finite", .on_every_rank = true}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    if (sample.all_finite) return std::nullopt;
    const auto norm = sample.nonfinite(Role::kGradNorm);
    return symptom_if(norm.has_value(), norm);
  }

  void warn(const Sample& sample, RuleStates& /*states*/,
            std::vector<Warning>& warnings) const override {
    if (sample.all_finite || std::isfinite(sample.value(Role::kGradNorm).value_or(0)) ||
        !std::isfinite(sample.before.levels.grad_norm.value_or(0))) {
      return;
    }
    warnings.push_back(warning_about(sample, *sample.layout.first(Role::kGradNorm),
                                     "nonfinite_grad_norm", EventKind::kClue, ""));
  }
};

}  // namespace nanwatch
