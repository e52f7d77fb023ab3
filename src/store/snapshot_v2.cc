#include "store/snapshot_v2.h"

#include "detect/rules/skipped_updates.h"

namespace nanwatch::v2 {
namespace {

struct FrozenLossState {
  LogPoint first;
};
BOOST_DESCRIBE_STRUCT(FrozenLossState, (), (first))

void upgrade(LogSummary& summary) {
  for (Segment& segment : summary.segments) {
    RuleStates& states = segment.rule_states;
    // Only this rule kept the first record's loss.
    if (const LogPoint first = states.copy_of<FrozenLossState>("frozen_loss").first; first.value)
      segment.bounds.first = first;
    states.own.erase("frozen_loss");
    // No state meant that there was nothing to join, and now stands for a usual first record.
    if (segment.has_records() && segment.may_continue_another() &&
        !states.own.contains("skipped_updates"))
      states.of<SkippedUpdatesState>("skipped_updates").skipped = 1;
  }
}

}  // namespace

void upgrade(LogState& state) {
  upgrade(state.summary);
  if (state.of_validation) upgrade(*state.of_validation);
}

}  // namespace nanwatch::v2
