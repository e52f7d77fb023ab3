#pragma once

#include <algorithm>
#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// A batch loss is NaN or infinite.
class NanOnset final : public SymptomRule {
 public:
  static constexpr std::string_view kName = "nan_onset";

  NanOnset() : SymptomRule(kName, {.text = "the loss is not finite"}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    return symptom_if(sample.bad_loss.has_value(), sample.bad_loss);
  }

  // A running mean that is bad beside a good batch holds a bad batch that was never logged.
  [[nodiscard]] std::optional<Symptom> observe_past(const Sample& sample) const override {
    const auto mean = sample.nonfinite(Role::kRunningMean);
    return symptom_if(mean && !sample.bad_loss, mean);
  }

  void describe(const Sample& sample, Episode& episode) const override {
    if (!sample.bad_loss) {
      episode.in_running_mean = true;
      return;
    }
    episode.in_running_mean = sample.layout.kind == RecordKind::kTrain && !sample.layout.primary;
    episode.mean_is_finite =
        std::isfinite(sample.record.value(sample.layout.decaying).value_or(NAN));
    episode.estimated_step = estimate_step(sample);
  }

 private:
  // Each batch multiplies the sum and the weight by the decay d, and a bad one adds only weight. So
  // n bad batches shrink a steady mean by their share of the weight, (1 - d^n) / (1 - d^batches).
  static std::optional<double> estimate_step(const Sample& sample) {
    const Position& position = sample.record.position;
    const auto mean = sample.record.value(sample.layout.decaying);
    const auto& mean_before = sample.before.levels.decaying_mean;
    if (!mean || !(mean_before > 0) || sample.before.last.epoch != position.epoch ||
        !(sample.window > 1)) {
      return std::nullopt;
    }
    const double decay = sample.source.decay;
    const auto step = static_cast<double>(*position.step);
    const double share = (1 - *mean / *mean_before) * (1 - std::pow(decay, step + 1));
    const double bad = std::log(1 - share) / std::log(decay);
    const auto most = static_cast<double>(*sample.window);
    // Outside the window, the loss was not steady and the estimate is worthless.
    if (!(bad > 0 && bad < most * 1.2)) return std::nullopt;
    return step + 1 - std::clamp(bad, 1.0, most);
  }
};

}  // namespace nanwatch
