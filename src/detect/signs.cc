#include "detect/signs.h"

#include <cmath>

namespace nanwatch {
namespace {

using Shown = std::optional<Signs::Shown>;

constexpr std::int64_t kRecordsForBaseline = 3;

// One record and what is known around it.
struct Sample {
  const Record& record;
  const Layout& layout;
  const Segment& segment;
  std::optional<double> loss;
  std::optional<std::int64_t> window;  // Steps since the record before.
  double skipped;
};

Shown shown_if(bool condition, std::optional<std::size_t> metric) {
  return condition ? Shown(Signs::Shown{metric}) : std::nullopt;
}

std::optional<std::size_t> first_nonfinite(const Record& record, Role role) {
  for (std::size_t index = 0; index < record.values.size(); ++index) {
    if (!std::isfinite(record.values[index]) && record.layout->metrics[index].role == role) {
      return index;
    }
  }
  return std::nullopt;
}

bool all_skipped(const Sample& sample) {
  if (!(sample.skipped > 0)) return false;
  if (sample.window) return sample.skipped >= static_cast<double>(*sample.window);
  return sample.record.format->loss_required && sample.loss.value_or(0) == 0;
}

bool has_finite(const Record& record, Role role) {
  for (std::size_t index = 0; index < record.values.size(); ++index) {
    if (std::isfinite(record.values[index]) && record.layout->metrics[index].role == role)
      return true;
  }
  return false;
}

bool loss_is_unset(const Sample& sample) {
  const Record& record = sample.record;
  const Segment& segment = sample.segment;
  if (record.format->unset_steps == 0 || segment.first_loss || !std::isnan(sample.loss.value_or(0)))
    return false;
  const bool first_epoch =
      !segment.has_records() || segment.first.position.epoch == record.position.epoch;
  return (first_epoch && record.position.step.value_or(0) < record.format->unset_steps) ||
         has_finite(record, Role::kLoss);
}

Shown missing_loss(const Sample& sample) {
  // A fork that trains well may just call its loss something else.
  if (!sample.segment.loss && sample.record.value(sample.layout.first(Role::kGradNorm)) > 0 &&
      has_finite(sample.record, Role::kGradNorm))
    return std::nullopt;
  return shown_if(sample.record.format->loss_required && !sample.layout.first(Role::kLoss) &&
                      sample.layout.kind == RecordKind::kTrain && !sample.record.cut &&
                      !all_skipped(sample),
                  std::nullopt);
}

Shown zero_loss(const Sample& sample, const Rule& rule) {
  const bool digits_missing = sample.record.cut || sample.record.may_be_cut;
  const bool last_value = sample.layout.primary == sample.record.values.size() - 1;
  // A loss that has always touched 0 now and then, as in reinforcement learning, is left alone.
  const Segment& segment = sample.segment;
  const bool rarely_zero = segment.losses.count * 10 >= segment.good_records * 9;
  const Stretch* bad = sample.loss == 0 ? segment.stretch(Stretch::Track::kBad) : nullptr;
  const bool under_way = bad != nullptr && bad->first_sign == RuleId::kZeroLoss;
  return shown_if(sample.loss == 0 &&
                      (under_way || (segment.losses.typical > rule.above && rarely_zero)) &&
                      !(digits_missing && last_value) && !all_skipped(sample),
                  sample.layout.primary);
}

Shown loss_scale(const Sample& sample, const Rule& rule) {
  const auto index = sample.layout.first(Role::kLossScale);
  const auto scale = sample.record.value(index);
  return shown_if(scale && *scale < rule.below && (*scale > 0 || sample.segment.loss_scale > 0),
                  index);
}

// Three digits repeat by chance; four or more do not.
bool has_four_digits(double value) {
  const double scaled = value / std::pow(10, std::floor(std::log10(std::abs(value))) - 2);
  return std::abs(scaled - std::round(scaled)) > 1e-6;
}

Shown frozen_loss(const Sample& sample) {
  // Early in a warm-up, updates are too small to show.
  const auto& rate = sample.segment.learning_rate;
  if (rate && sample.record.value(sample.layout.first(Role::kLearningRate)) > rate)
    return std::nullopt;
  return shown_if(sample.loss && sample.loss == sample.segment.loss && *sample.loss != 0 &&
                      std::isfinite(*sample.loss) && has_four_digits(*sample.loss),
                  sample.layout.primary);
}

Shown explosion(const Sample& sample, const Rule& rule) {
  const Segment& segment = sample.segment;
  if (!sample.loss || segment.losses.count < kRecordsForBaseline) return std::nullopt;
  // Near zero, losses swing by large factors. A broken model is about as bad as a new one.
  const double limit =
      std::max(rule.factor * segment.losses.typical, segment.first_loss.value_or(0) / 2);
  const bool under_way = segment.stretch(Stretch::Track::kExploded) != nullptr;
  return shown_if(std::isfinite(*sample.loss) && *sample.loss > (under_way ? limit * 0.6 : limit),
                  sample.layout.primary);
}

}  // namespace

Signs signs_of(const Record& record, const Segment& segment, const Rules& rules) {
  const Layout& layout = *record.layout;
  Sample sample{record,
                layout,
                segment,
                record.value(layout.primary),
                std::nullopt,
                record.value(layout.first(Role::kSkipped))
                    .value_or(static_cast<double>(segment.skip_messages))};
  if (segment.has_records()) sample.window = steps_between(segment.last.position, record.position);
  if (sample.window <= 0) sample.window.reset();
  const bool unset = loss_is_unset(sample);
  if (unset || (record.format->negative_is_placeholder && sample.loss < 0 &&
                std::isfinite(sample.loss.value_or(0)))) {
    sample.loss.reset();
  }

  const bool judged_by_mean = layout.kind == RecordKind::kSummary || !layout.primary;
  Signs signs{.loss = sample.loss, .steps = sample.window.value_or(1)};
  const auto set = [&](RuleId sign, Shown shown) {
    if (!shown || !rules[sign].enabled) return;
    signs.shown[static_cast<std::size_t>(sign)] = shown;
    signs.any = true;
  };
  if (!std::ranges::all_of(record.values, [](double value) { return std::isfinite(value); })) {
    auto bad_loss = unset ? std::nullopt : first_nonfinite(record, Role::kLoss);
    const auto bad_norm = first_nonfinite(record, Role::kGradNorm);
    signs.bad_mean = first_nonfinite(record, Role::kRunningMean);
    if (judged_by_mean && !bad_loss) bad_loss = signs.bad_mean;
    set(RuleId::kNanOnset, shown_if(bad_loss.has_value(), bad_loss));
    set(RuleId::kGradNorm, shown_if(bad_norm.has_value(), bad_norm));
  }
  set(RuleId::kMissingLoss, missing_loss(sample));
  set(RuleId::kZeroLoss, zero_loss(sample, rules[RuleId::kZeroLoss]));
  set(RuleId::kLossScale, loss_scale(sample, rules[RuleId::kLossScale]));
  set(RuleId::kSkippedUpdates, shown_if(all_skipped(sample), layout.first(Role::kSkipped)));
  set(RuleId::kFrozenLoss, frozen_loss(sample));
  set(RuleId::kExplosion, explosion(sample, rules[RuleId::kExplosion]));
  signs.says_nothing = !signs.any && !sample.loss && !layout.first(Role::kGradNorm) &&
                       !(judged_by_mean && layout.first(Role::kRunningMean));
  return signs;
}

// Each batch multiplies the sum and the weight by the decay d, and a bad one adds only weight. So
// n bad batches shrink a steady mean by their share of the weight, (1 - d^n) / (1 - d^batches).
std::optional<double> estimate_onset(const Record& record, const Segment& segment) {
  const auto mean = record.value(record.layout->decaying);
  const Position& before = segment.last.position;
  const auto window = steps_between(before, record.position);
  if (!mean || !(segment.decaying_mean > 0) || before.epoch != record.position.epoch ||
      !(window > 1)) {
    return std::nullopt;
  }
  const double decay = record.format->decay;
  const auto step = static_cast<double>(*record.position.step);
  const double share = (1 - *mean / *segment.decaying_mean) * (1 - std::pow(decay, step + 1));
  const double bad = std::log(1 - share) / std::log(decay);
  const auto most = static_cast<double>(*window);
  // Outside the window, the loss was not steady and the estimate is worthless.
  if (!(bad > 0 && bad < most * 1.2)) return std::nullopt;
  return step + 1 - std::clamp(bad, 1.0, most);
}

}  // namespace nanwatch
