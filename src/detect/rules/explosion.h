#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "detect/rules/rule.h"

namespace nanwatch {

// A record that may turn out to begin or end an explosion.
struct LossPoint {
  LogPoint point;
  std::int64_t index = 0;  // Among the segment's records.
  Position before;         // Of the record before it.
};
BOOST_DESCRIBE_STRUCT(LossPoint, (), (point, index, before))

// A segment's first losses, for which it has no baseline, and after them each markedly new low.
struct ExplosionState {
  std::vector<LossPoint> losses;
};
BOOST_DESCRIBE_STRUCT(ExplosionState, (), (losses))

// The loss stays far above its usual level.
class Explosion final : public SymptomRule {
 public:
  Explosion()
      : SymptomRule("explosion", {.text = "the loss is far above its usual level",
                                  .evidence = Evidence::kExplosion,
                                  .own_track = true,
                                  .is_outlier = true,
                                  .warns_early = true}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    const Baseline& usual = sample.losses.usual;
    if (!sample.loss || usual.count < kRecordsForBaseline ||
        !may_exceed(*sample.loss, factor_ * std::min(1.0, ends_below_), usual.log_mean))
      return std::nullopt;
    return symptom_if(
        std::isfinite(*sample.loss) && *sample.loss > bound(sample.losses, sample.continues(name)),
        sample.layout.primary);
  }

  void remember(const Sample& sample, RuleStates& states) const override {
    if (!sample.loss || !std::isnormal(*sample.loss)) return;
    auto& losses = states.of<ExplosionState>(name).losses;
    const bool is_opening = std::ssize(losses) < kRecordsForBaseline;
    if (!is_opening &&
        !(*sample.loss < *losses.back().point.value * kNewLow && *losses.back().point.value > 0))
      return;
    if (!losses.empty() &&
        losses.front().point.metric != sample.record.metric(sample.layout.primary))
      return;
    if (losses.size() == kMostLosses) losses.pop_back();
    losses.reserve(losses.size() + 1);  // Each of 100,000 ranks has them.
    losses.push_back({point_of(sample.record, sample.layout.primary), sample.before.records,
                      sample.before.last});
  }

  [[nodiscard]] std::optional<Episode> join(const Continuation& at) const override {
    const auto losses = at.later_states.copy_of<ExplosionState>(name).losses;
    if (losses.empty()) return std::nullopt;
    LossLevels usual = at.earlier.of(losses.front().point.metric);
    bool under_way = at.open != nullptr;
    auto first = losses.begin();
    for (; !(usual.usual.count >= kRecordsForBaseline &&
             *first->point.value > bound(usual, under_way));
         ++first) {
      if (first + 1 == losses.end() || first + 1 - losses.begin() == kRecordsForBaseline)
        return std::nullopt;
      if (*first->point.value > 0) usual.usual.add(*first->point.value);
      under_way = false;
    }
    const auto end = std::find_if(first, losses.end(), [&](const LossPoint& loss) {
      return !(*loss.point.value > bound(usual, true));
    });
    const bool ended = end != losses.end();
    Episode episode = missed_episode(at, first->point, first->index,
                                     (ended ? end->index : at.later_records) - first->index,
                                     ended ? end->before : at.last_later);
    if (first != losses.begin()) episode.good_before = (first - 1)->point;
    return episode;
  }

  [[nodiscard]] bool excuses(const Continuation& at, const Episode& episode) const override {
    const std::string& metric = episode.first.metric;
    return at.later.of(metric).highest <= at.earlier.of(metric).first.value_or(0) / 2;
  }

 private:
  static constexpr std::int64_t kRecordsForBaseline = 3;
  static constexpr std::size_t kMostLosses = 16;
  static constexpr double kAboutZero = 1e-6;
  static constexpr double kNewLow = 0.6;

  void read_settings(const TomlTable& table) override {
    SymptomRule::read_settings(table);
    read_number(table, "factor", factor_);
    read_number(table, "ends_below", ends_below_);
  }

  // Near zero, losses swing by large factors. A broken model is about as bad as a new one.
  [[nodiscard]] double bound(const LossLevels& losses, bool under_way) const {
    // A loss that has risen from about 0, as in reinforcement learning, has no such level to go by.
    const double first = losses.first.value_or(0);
    const double start =
        std::max(factor_ * losses.usual.typical(),
                 first * factor_ < losses.usual.typical() || first < kAboutZero ? 1 : first / 2);
    return under_way ? start * ends_below_ : start;
  }

  double factor_ = 0;
  double ends_below_ = 0;
};

}  // namespace nanwatch
