#pragma once

#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// The loss repeats exactly.
class FrozenLoss final : public SymptomRule {
 public:
  FrozenLoss()
      : SymptomRule("frozen_loss", {.text = "the loss does not change",
                                    .evidence = Evidence::kFrozenLoss,
                                    .own_track = true}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    if (!sample.loss || sample.loss != sample.losses.latest) return std::nullopt;
    // Early in a warm-up, updates are too small to show.
    const auto& rate = sample.before.levels.learning_rate;
    const bool warming_up = rate && sample.value(Role::kLearningRate) > rate;
    return symptom_if(!warming_up && is_too_exact(*sample.loss), sample.layout.primary);
  }

  // Only the first record has nothing to be compared with.
  [[nodiscard]] std::optional<Episode> join(const Continuation& at) const override {
    const LogPoint& first = at.first_later;
    if (!first.value || first.value != at.earlier.of(first.metric).latest ||
        !is_too_exact(*first.value)) {
      return std::nullopt;
    }
    return missed_episode(at, first, 0, 1, first.position);
  }

 private:
  void read_settings(const TomlTable& table) override {
    SymptomRule::read_settings(table);
    read_number(table, "digits", digits_);
  }

  // Fewer digits repeat by chance.
  [[nodiscard]] bool is_too_exact(double loss) const {
    if (loss == 0 || !std::isfinite(loss)) return false;
    const double scaled =
        loss / std::pow(10, std::floor(std::log10(std::abs(loss))) - (digits_ - 2));
    return std::abs(scaled - std::round(scaled)) > 1e-6;
  }

  double digits_ = 0;
};

}  // namespace nanwatch
