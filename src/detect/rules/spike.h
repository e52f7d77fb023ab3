#pragma once

#include <fmt/core.h>

#include <cmath>

#include "detect/rules/rule.h"

namespace nanwatch {

// What loss_spike and grad_norm_spike share: one value far above the recent ones.
class Spike : public Rule, public WarnsOfRecords {
 public:
  using Rule::Rule;

 protected:
  void check(const Sample& sample, std::size_t metric, const Baseline& usual,
             const std::optional<double>& before, std::vector<Warning>& warnings) const {
    if (may_exceed(sample.record.values[metric], factor_, usual.recent_log)) [[unlikely]]
      look_closer(sample, metric, usual, before, warnings);
  }

 private:
  // Before there are enough values, only a jump of twice the factor is a warning. A smaller one is
  // still a clue to what follows it.
  [[gnu::noinline]] void look_closer(const Sample& sample, std::size_t metric,
                                     const Baseline& usual, std::optional<double> before,
                                     std::vector<Warning>& warnings) const {
    const double value = sample.record.values[metric];
    const auto seen = static_cast<double>(usual.count);
    const bool warm = seen >= records_;
    if (!std::isfinite(value) || !usual.stands_out(value, factor_, warm ? sigmas_ : 0)) return;
    // A value that stays up is one event, not a spike at every record.
    if (before && usual.jump(*before) > factor_) return;
    const double times = usual.jump(value);
    const bool warns =
        warm || (seen >= early_records_ && usual.stands_out(value, 2 * factor_, sigmas_));
    warnings.push_back(
        warning_about(sample, metric, name, warns ? EventKind::kWarning : EventKind::kClue,
                      fmt::format(", {:.3g} times the usual {:.4g}", times, value / times)));
  }

  void read_settings(const TomlTable& table) override {
    read_number(table, "records", records_);
    read_number(table, "early_records", early_records_);
    read_number(table, "factor", factor_);
    read_number(table, "sigmas", sigmas_);
  }

  double records_ = 0;
  double early_records_ = 0;
  double factor_ = 0;
  double sigmas_ = 0;
};

}  // namespace nanwatch
