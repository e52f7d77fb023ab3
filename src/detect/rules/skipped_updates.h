#pragma once

#include "detect/rules/rule.h"

namespace nanwatch {

// A segment's first record, of which it cannot tell how many steps that covers. Nothing is kept for
// the usual one, which has no count of skips and follows none.
struct SkippedUpdatesState {
  std::optional<LogPoint> first;  // Empty if it showed the symptom by itself.
  double skipped = 0;
};
BOOST_DESCRIBE_STRUCT(SkippedUpdatesState, (), (first, skipped))

// Every update since the record before was skipped.
class SkippedUpdates final : public SymptomRule {
 public:
  SkippedUpdates()
      : SymptomRule("skipped_updates", {.text = "every update is skipped",
                                        .evidence = Evidence::kSkippedUpdates,
                                        .on_every_rank = true,
                                        .covers_window = true}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    return symptom_if(sample.all_skipped, sample.layout.first(Role::kSkipped));
  }

  void remember(const Sample& sample, RuleStates& states) const override {
    const auto& count = sample.layout.first(Role::kSkipped);
    if (sample.before.records > 0 || (!count && sample.skipped == 0)) return;
    auto& state = states.of<SkippedUpdatesState>(name);
    state.skipped = sample.skipped;
    if (!sample.all_skipped) state.first = point_of(sample.record, count);
  }

  [[nodiscard]] std::optional<Episode> join(const Continuation& at) const override {
    auto [first, skipped] = at.later_states.copy_of<SkippedUpdatesState>(name);
    if (!first && skipped > 0) return std::nullopt;
    if (!first) first = {at.first_later.line, at.first_later.position, at.first_later.time};
    // Without a count in the record, each skip was an event, and some came before the cut.
    const double all = skipped + (first->value ? 0 : static_cast<double>(at.earlier.skips));
    const std::int64_t window = steps_between(at.last_earlier, first->position).value_or(0);
    if (window <= 0 || all < static_cast<double>(window)) return std::nullopt;
    return missed_episode(at, *first, 0, 1, first->position);
  }
};

}  // namespace nanwatch
