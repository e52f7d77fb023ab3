#include "detect/rules/list.h"

#include "detect/rules/explosion.h"
#include "detect/rules/failure.h"
#include "detect/rules/frozen_loss.h"
#include "detect/rules/grad_norm.h"
#include "detect/rules/grad_norm_spike.h"
#include "detect/rules/loss_scale.h"
#include "detect/rules/loss_spike.h"
#include "detect/rules/missing_loss.h"
#include "detect/rules/nan_onset.h"
#include "detect/rules/rank_outlier.h"
#include "detect/rules/skipped_updates.h"
#include "detect/rules/stall.h"
#include "detect/rules/trainer_message.h"
#include "detect/rules/validation_nan.h"
#include "detect/rules/zero_loss.h"

namespace nanwatch {
namespace {

template <typename... Each>
struct RuleList {
  static std::vector<std::unique_ptr<Rule>> make() {
    std::vector<std::unique_ptr<Rule>> rules;
    (rules.push_back(std::make_unique<Each>()), ...);
    return rules;
  }

  // Each as its own class, so that its test is inlined. On an ordinary record most tests are one
  // comparison, which costs a fifth of a virtual call.
  template <typename Interface>
  static void for_each(const Rules& rules, const auto& visit) {
    const auto offer = [&]<typename Own>(const Own& rule) {
      if constexpr (std::derived_from<Own, Interface>) {
        if (rule.enabled) visit(rule);
      }
    };
    const std::unique_ptr<Rule>* next = rules.all.data();
    (offer(static_cast<const Each&>(**next++)), ...);
    for (const Threshold* rule : rules.thresholds) offer(*rule);
  }
};

// Order is priority: of several symptoms on one record, the first names the onset. Nothing that is
// saved depends on it.
using BuiltIn = RuleList<NanOnset, GradNorm, MissingLoss, ZeroLoss, LossScale, SkippedUpdates,
                         FrozenLoss, Explosion, TrainerMessage, Stall, JobFailure, LossSpike,
                         GradNormSpike, ValidationNan, RankOutlier>;

}  // namespace

std::vector<std::unique_ptr<Rule>> make_built_in_rules() { return BuiltIn::make(); }

[[gnu::flatten]] void show_training_record(const Rules& rules, const Sample& sample,
                                           bool may_continue_another, RuleStates& states,
                                           Symptoms& symptoms, std::vector<Warning>& warnings) {
  BuiltIn::for_each<SymptomRule>(rules, [&](const auto& rule) {
    if (!rule.critical()) return;
    if (const auto symptom = rule.observe(sample)) symptoms.push_back({&rule, *symptom});
    if (may_continue_another) rule.remember(sample, states);
  });
  BuiltIn::for_each<WarnsOfRecords>(rules,
                                    [&](const auto& rule) { rule.warn(sample, states, warnings); });
}

void show_side_record(const Rules& rules, const Sample& sample, RuleStates& states,
                      std::vector<Warning>& warnings) {
  BuiltIn::for_each<WarnsOfRecords>(
      rules, [&](const auto& rule) { rule.warn_of_side_record(sample, states, warnings); });
}

void show_event(const Rules& rules, const Event& event, const Levels& levels,
                std::vector<Warning>& warnings) {
  BuiltIn::for_each<WarnsOfRecords>(
      rules, [&](const auto& rule) { rule.warn_of_event(event, levels, warnings); });
}

}  // namespace nanwatch
