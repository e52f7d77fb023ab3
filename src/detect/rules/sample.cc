#include "detect/rules/sample.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {

std::optional<std::size_t> Sample::find_nonfinite(Role role) const {
  for (std::size_t index = 0; index < record.values.size(); ++index) {
    if (!std::isfinite(record.values[index]) && layout.metrics[index].role == role) return index;
  }
  return std::nullopt;
}

bool Sample::continues(std::string_view rule) const {
  return std::ranges::count(before.open_episodes, rule, &Episode::first_rule) > 0;
}

std::string Sample::place_text() const {
  return record.position.known() ? " at " + position_text(record.position, source.step_word) : "";
}

bool Sample::loss_is_unset() const {
  if (!source.may_be_unset(record.metric(layout.primary)) || losses.first ||
      !std::isnan(loss.value_or(0)))
    return false;
  const bool first_epoch = before.records == 0 || before.first.epoch == record.position.epoch;
  if (first_epoch && record.position.step.value_or(0) < source.unset_steps) return true;
  for (std::size_t index = 0; index < record.values.size(); ++index) {
    if (std::isfinite(record.values[index]) && layout.metrics[index].role == Role::kLoss)
      return true;
  }
  return false;
}

}  // namespace nanwatch
