#pragma once

#include <algorithm>
#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// The zeros that a segment starts with.
struct ZeroLossState {
  LogPoint first;
  std::string text;
  std::int64_t records = 0;
  Position last;
};
BOOST_DESCRIBE_STRUCT(ZeroLossState, (), (first, text, records, last))

// The loss is exactly 0, which is how some trainers print a NaN that they have masked.
class ZeroLoss final : public SymptomRule {
 public:
  ZeroLoss()
      : SymptomRule("zero_loss", {.text = "the loss is exactly 0",
                                  .evidence = Evidence::kZeroLoss,
                                  .fires_with = "grad_norm"}) {}

  [[nodiscard]] std::optional<Symptom> observe(const Sample& sample) const override {
    if (!is_zero(sample)) return std::nullopt;
    const bool shows = sample.continues(name) ||
                       (sample.nonfinite(Role::kGradNorm) ? is_masked(sample)
                                                          : drops_out_of_character(sample.losses));
    return symptom_if(shows, sample.layout.primary);
  }

  // Beside a NaN in validation, a 0 is a masked NaN even if it has never been anything else.
  [[nodiscard]] Proof after_bad_validation(const LossLevels& losses) const override {
    if (losses.latest != 0) return Proof::kNothing;
    return losses.lowest == 0 && losses.highest == 0 ? Proof::kEveryRecord : Proof::kOpenEpisode;
  }

  void remember(const Sample& sample, RuleStates& states) const override {
    if (!is_zero(sample) || sample.losses.usual.count > 0) return;
    auto& zeros = states.of<ZeroLossState>(name);
    if (zeros.records != sample.before.records) return;
    if (zeros.records++ == 0) {
      zeros.first = point_of(sample.record, sample.layout.primary);
      zeros.text = quoted_text(sample.record);
    }
    zeros.last = sample.record.position;
  }

  [[nodiscard]] std::optional<Episode> join(const Continuation& at) const override {
    const auto zeros = at.later_states.copy_of<ZeroLossState>(name);
    const bool under_way = at.open != nullptr && at.open->first_rule == name;
    if (zeros.records == 0 ||
        !(under_way || drops_out_of_character(at.earlier.of(zeros.first.metric)))) {
      return std::nullopt;
    }
    Episode episode = missed_episode(at, zeros.first, 0, zeros.records, zeros.last);
    episode.text = zeros.text;
    return episode;
  }

  [[nodiscard]] bool excuses(const Continuation& at, const Episode& episode) const override {
    // With few records of its own, the segment could not tell how often the loss is 0.
    const LossLevels& earlier = at.earlier.of(episode.first.metric);
    return episode.good_before &&
           !is_rarely_zero(earlier.usual.count + episode.starts_at, earlier.not_positive);
  }

 private:
  void read_settings(const TomlTable& table) override {
    SymptomRule::read_settings(table);
    read_number(table, "above", above_);
    read_number(table, "positive_share", positive_share_);
  }

  static bool is_zero(const Sample& sample) {
    if (sample.loss != 0 || sample.all_skipped) return false;
    const Record& record = sample.record;
    const bool may_lack_digits =
        (record.cut || record.may_be_cut) && sample.layout.primary == record.values.size() - 1;
    return !may_lack_digits;
  }

  // A loss that has always touched 0 now and then, as in reinforcement learning, is left alone.
  [[nodiscard]] bool is_rarely_zero(std::int64_t positive, std::int64_t others) const {
    return static_cast<double>(positive) >=
           static_cast<double>(positive + others) * positive_share_;
  }

  [[nodiscard]] bool is_out_of_character(const LossLevels& losses) const {
    return losses.usual.typical() > above_ &&
           is_rarely_zero(losses.usual.count, losses.not_positive);
  }

  // A loss that has fallen below its last printed digit has only been learned by heart.
  [[nodiscard]] bool drops_out_of_character(const LossLevels& losses) const {
    const double from = losses.latest_nonzero.value_or(losses.latest.value_or(0));
    return is_out_of_character(losses) && (from > above_ / 10 || !std::isfinite(from));
  }

  // Beside a bad gradient norm. Where a loss of 0 is ordinary, that must outlast the overflows with
  // which a loss scaler starts.
  [[nodiscard]] bool is_masked(const Sample& sample) const {
    constexpr Streak kLongerThanWarmUp{.records = 3, .steps = 20};
    if (is_out_of_character(sample.losses)) return true;
    const auto episode = std::ranges::find(sample.before.open_episodes, track, &Episode::track);
    return episode != sample.before.open_episodes.end() && sample.losses.latest == 0 &&
           episode->length.records + 1 >= kLongerThanWarmUp.records &&
           (!sample.window || episode->length.steps + *sample.window >= kLongerThanWarmUp.steps);
  }

  double above_ = 0;
  double positive_share_ = 0;
};

}  // namespace nanwatch
