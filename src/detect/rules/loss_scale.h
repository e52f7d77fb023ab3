#pragma once

#include <fmt/core.h>

#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// The loss scale of mixed precision has collapsed, or is on its way there.
class LossScale final : public SymptomRule, public WarnsOfRecords {
 public:
  LossScale()
      : SymptomRule("loss_scale", {.text = "the loss scale has collapsed",
                                   .evidence = Evidence::kLossScale,
                                   .on_every_rank = true}) {}

  // A scale that has only ever been 0 is not in use.
  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    const auto scale = sample.value(Role::kLossScale);
    return symptom_if(
        scale && *scale < below_ && (*scale > 0 || sample.before.levels.loss_scale > 0),
        sample.layout.first(Role::kLossScale));
  }

  void warn(const Sample& sample, RuleStates& /*states*/,
            std::vector<Warning>& warnings) const override {
    const auto scale = sample.value(Role::kLossScale);
    if (scale > 0 && !collapsed(*scale))
      check(sample.record, *scale, sample.before.levels, warnings);
  }

  void warn_of_event(const Event& event, const Levels& levels,
                     std::vector<Warning>& warnings) const override {
    if (event.loss_scale) check(event, *event.loss_scale, levels, warnings);
  }

 private:
  void read_settings(const TomlTable& table) override {
    SymptomRule::read_settings(table);
    read_number(table, "below", below_);
    read_number(table, "warn_below", warn_below_);
  }

  [[nodiscard]] bool collapsed(double scale) const { return scale < below_ && critical(); }

  void check(const Entry& entry, double scale, const Levels& levels,
             std::vector<Warning>& warnings) const {
    const bool newly_low =
        scale < warn_below_ && !(levels.loss_scale.value_or(INFINITY) < warn_below_);
    if (!collapsed(scale) && !newly_low) return;
    Warning warning{.name = collapsed(scale) ? std::string_view(name) : "low_loss_scale",
                    .kind = collapsed(scale) ? EventKind::kNonfinite : EventKind::kWarning,
                    .point = point_of(entry),
                    .summary = fmt::format("the loss scale fell to {:.3g}", scale),
                    .of_any_source = true};
    warning.point.value = scale;
    warnings.push_back(std::move(warning));
  }

  double below_ = 0;
  double warn_below_ = 0;
};

}  // namespace nanwatch
