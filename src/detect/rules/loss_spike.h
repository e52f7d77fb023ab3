#pragma once

#include "detect/rules/spike.h"

namespace nanwatch {

// One loss far above the recent ones. However small, it casts doubt on later checkpoints when it
// leads into an onset.
class LossSpike final : public Spike {
 public:
  LossSpike() : Spike("loss_spike") { clues_doom_checkpoints = true; }

  void warn(const Sample& sample, RuleStates& /*states*/,
            std::vector<Warning>& warnings) const override {
    if (sample.loss)
      check(sample, *sample.layout.primary, sample.losses.usual, sample.losses.latest, warnings);
  }
};

}  // namespace nanwatch
