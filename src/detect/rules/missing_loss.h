#pragma once

#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// A whole record lacks the loss, from a trainer that leaves it out when it is NaN.
class MissingLoss final : public SymptomRule {
 public:
  MissingLoss()
      : SymptomRule("missing_loss",
                    {.text = "the loss is missing", .evidence = Evidence::kMissingLoss}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    if (!sample.source.loss_required || sample.layout.first(Role::kLoss)) return std::nullopt;
    // A NaN loss gives no such gradient. This loss is negative, or goes by another name.
    const double norm = sample.value(Role::kGradNorm).value_or(0);
    const bool learns = norm > 0 && std::isfinite(norm);
    return symptom_if(!learns && sample.layout.kind == RecordKind::kTrain && !sample.record.cut &&
                          !sample.all_skipped,
                      std::nullopt);
  }
};

}  // namespace nanwatch
