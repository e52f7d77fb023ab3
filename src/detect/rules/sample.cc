#include "detect/rules/sample.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {

Sample::Sample(const Record& of, const Before& given)
    : record(of),
      layout(*of.layout),
      source(*of.source),
      before(given),
      losses(given.levels.of(of.metric(layout.primary))),
      skipped(static_cast<double>(given.levels.skips)),
      all_finite(std::ranges::all_of(of.values, [](double each) { return std::isfinite(each); })),
      judged_by_mean(layout.kind == RecordKind::kSummary || !layout.primary) {
  // Optionals get plain values here: copying one that was just made stalls the processor.
  if (layout.primary) loss = of.values[*layout.primary];
  if (const auto& count = layout.first(Role::kSkipped)) skipped = of.values[*count];
  if (const auto steps = steps_between(given.last, of.position).value_or(0); steps > 0)
    window = steps;
  const bool unset = !all_finite && loss_is_unset();
  if (unset || (source.negative_is_placeholder && loss < 0 && std::isfinite(loss.value_or(0)))) {
    loss.reset();
  }
  if (!unset && !all_finite) bad_loss = nonfinite(Role::kLoss);
  if (judged_by_mean && !all_finite && !bad_loss) bad_loss = nonfinite(Role::kRunningMean);
  all_skipped = skipped > 0 && (window ? skipped >= static_cast<double>(*window)
                                       : source.loss_required && loss.value_or(0) == 0);
}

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
