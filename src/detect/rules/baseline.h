#pragma once

#include <algorithm>
#include <boost/describe/class.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace nanwatch {

// What is usual for a positive metric, in logarithms: losses and norms vary by factors, so on a
// linear scale ordinary batches would stand many deviations out.
struct Baseline {
  void add(double value) {
    const auto weight = [this](std::int64_t span) {
      return count < span ? 1.0 / static_cast<double>(count) : 1.0 / static_cast<double>(span);
    };
    // After one batch with a loss near 0, the next ordinary one must not look like a spike.
    const double log =
        count == 0 ? std::log(value) : std::max(std::log(value), recent_log - std::numbers::ln10);
    // Only rises count, twice each: the fall of a healthy loss is not noise that a spike hides in.
    const double rise = count++ == 0 ? 0 : std::max(0.0, log - recent_log);
    log_variance += weight(64) * (2 * rise * rise - log_variance);
    log_mean += weight(64) * (log - log_mean);
    recent_log += weight(8) * (log - recent_log);
    typical = std::exp(log_mean);
  }

  // Goes on with values that `later` took in without knowing of these.
  void append(const Baseline& later) {
    if (later.count == 0) return;
    const auto share = [&](std::int64_t span) {
      const auto added = static_cast<double>(later.count);
      const auto all = static_cast<double>(count + later.count);
      return count + later.count <= span || count == 0
                 ? added / all
                 : std::max(added / all, 1 - std::pow(1 - 1.0 / static_cast<double>(span), added));
    };
    log_variance += share(64) * (later.log_variance - log_variance);
    log_mean += share(64) * (later.log_mean - log_mean);
    recent_log += share(8) * (later.recent_log - recent_log);
    typical = std::exp(log_mean);
    count += later.count;
  }

  // How many times the recent level `value` is.
  [[nodiscard]] double jump(double value) const { return value / std::exp(recent_log); }

  // A quick test that stands_out() needs passed. Since e^x >= 1 + x, it takes no exponential.
  [[nodiscard]] bool may_stand_out(double value, double factor) const {
    constexpr double kForRounding = 0.99;
    return value >= factor * typical * (1 + recent_log - log_mean) * kForRounding;
  }

  // Whether `value` is `factor` times the recent level, and `sigmas` deviations above it.
  [[nodiscard]] bool stands_out(double value, double factor, double sigmas) const {
    const double times = jump(value);
    return count > 0 && times > factor && std::log(times) > sigmas * std::sqrt(log_variance);
  }

  std::int64_t count = 0;
  double log_mean = 0;      // Over about the last 128 values.
  double typical = 0;       // The same on the metric's own scale.
  double recent_log = 0;    // Over about the last 16.
  double log_variance = 0;  // Around the recent level, over about 128 values.
};
BOOST_DESCRIBE_STRUCT(Baseline, (), (count, log_mean, typical, recent_log, log_variance))

}  // namespace nanwatch
