#pragma once

#include <boost/describe/class.hpp>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/rules/baseline.h"
#include "util/short_text.h"

namespace nanwatch {

// What one loss has been so far.
struct LossLevels {
  void add(double loss) {
    latest = loss;
    if (loss != 0) latest_nonzero = loss;
    if (!std::isfinite(loss)) return;
    if (!first) first = loss;
    if (!lowest || loss < *lowest) lowest = loss;
    if (!highest || loss > *highest) highest = loss;
  }

  std::string metric;
  std::optional<double> latest;
  std::optional<double> latest_nonzero;
  std::optional<double> first;  // These three are of the finite values.
  std::optional<double> lowest;
  std::optional<double> highest;
  Baseline usual;
  std::int64_t not_positive = 0;  // Values, other than those of an episode that has fired a rule.
  std::optional<std::int64_t> last_step;
};
BOOST_DESCRIBE_STRUCT(LossLevels, (),
                      (metric, latest, latest_nonzero, first, lowest, highest, usual, not_positive,
                       last_step))

// What one worker's values have been so far: all that a rule has to compare a record with.
struct Levels {
  // Losses that take turns, as a GAN's do, each have their own. Those of a loss that has not been
  // seen are empty.
  [[nodiscard]] const LossLevels& of(std::string_view metric) const {
    return is_first(metric) ? losses.front() : find(metric);
  }
  [[nodiscard]] LossLevels& for_adding(std::string_view metric) {
    return is_first(metric) ? losses.front() : find_or_add(metric);
  }
  // Goes on with those of the same worker's next segment.
  void append(const Levels& later);

  std::vector<LossLevels> losses;
  Baseline grad_norms;
  std::optional<double> loss;  // These five are the latest.
  std::optional<double> learning_rate;
  std::optional<double> grad_norm;
  std::optional<double> loss_scale;
  std::optional<double> decaying_mean;
  std::int64_t skips = 0;  // Updates reported as skipped since the last record.
  // A progress bar's latest count, and what that was at the last record.
  std::optional<std::int64_t> bar;
  std::optional<std::int64_t> bar_at_record;

 private:
  [[nodiscard, gnu::always_inline]] bool is_first(std::string_view metric) const {
    return !losses.empty() && !metric.empty() && same_text(losses.front().metric, metric);
  }
  [[nodiscard]] const LossLevels& find(std::string_view metric) const;
  [[nodiscard]] LossLevels& find_or_add(std::string_view metric);
};
BOOST_DESCRIBE_STRUCT(Levels, (),
                      (losses, grad_norms, loss, learning_rate, grad_norm, loss_scale,
                       decaying_mean, skips, bar, bar_at_record))

}  // namespace nanwatch
