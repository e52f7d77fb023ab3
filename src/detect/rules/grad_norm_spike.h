#pragma once

#include "detect/rules/spike.h"

namespace nanwatch {

// One gradient norm far above the recent ones.
class GradNormSpike final : public Spike {
 public:
  GradNormSpike() : Spike("grad_norm_spike") {}

  void warn(const Sample& sample, RuleStates& /*states*/,
            std::vector<Warning>& warnings) const override {
    const Levels& levels = sample.before.levels;
    if (const auto norm = sample.layout.first(Role::kGradNorm))
      check(sample, *norm, levels.grad_norms, levels.grad_norm, warnings);
  }
};

}  // namespace nanwatch
