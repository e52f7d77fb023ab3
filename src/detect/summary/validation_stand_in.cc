#include "detect/summary/validation_stand_in.h"

namespace nanwatch {

Summarizer ValidationStandIn::stand_in() {
  if (!of_validation_) of_validation_.emplace({});
  return {rule_book_, *of_validation_, time_, nullptr};
}

void ValidationStandIn::on_record(const Record& record) {
  real_.on_record(record);
  if (!summary_.latest_source.empty()) {
    of_validation_.reset();
    return;
  }
  const Layout& own = *record.layout;
  const auto loss =
      own.first(Role::kValidation) ? own.first(Role::kValidation) : own.first(Role::kLoss);
  if (own.kind != RecordKind::kValidation || !loss) return;
  Layout layout{.kind = RecordKind::kSummary,
                .metrics = {{own.metrics[*loss].name, Role::kLoss}},
                .primary = 0};
  layout.first_of[static_cast<std::size_t>(Role::kLoss)] = 0;
  Record as_training = record;
  as_training.layout = &layout;
  as_training.values = record.values.subspan(*loss, 1);
  stand_in().on_record(as_training);
  ++summary_.revision;
}

void ValidationStandIn::on_event(const Event& event) {
  real_.on_event(event);
  if (of_validation_) stand_in().on_event(event);
}

}  // namespace nanwatch
