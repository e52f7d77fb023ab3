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
std::vector<std::unique_ptr<Rule>> make_each() {
  std::vector<std::unique_ptr<Rule>> rules;
  (rules.push_back(std::make_unique<Each>()), ...);
  return rules;
}

}  // namespace

// Order is priority: of several symptoms on one record, the first names the onset. Nothing that is
// saved depends on it.
std::vector<std::unique_ptr<Rule>> make_built_in_rules() {
  return make_each<NanOnset, GradNorm, MissingLoss, ZeroLoss, LossScale, SkippedUpdates, FrozenLoss,
                   Explosion, TrainerMessage, Stall, JobFailure, LossSpike, GradNormSpike,
                   ValidationNan, RankOutlier>();
}

}  // namespace nanwatch
