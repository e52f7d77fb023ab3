#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <boost/describe/class.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

namespace nanwatch {

// False only if `value` is below `factor` times e to the `log_level`. It is a quick test for every
// record: a double's bits, taken as a whole number, are nearly its logarithm.
[[nodiscard]] inline bool may_exceed(double value, double factor, double log_level) {
  constexpr double kLogOfOneBit = std::numbers::ln2 / 0x1p52;
  constexpr double kMostError = 0.07;
  const auto bits = [](double of) { return static_cast<double>(std::bit_cast<std::int64_t>(of)); };
  return (bits(value) - bits(factor)) * kLogOfOneBit + kMostError >= log_level;
}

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
    // Worked out without a branch, which the processor would guess wrong for half the records.
    const double change = count++ == 0 ? 0 : log - recent_log;
    const double rise = (change + std::abs(change)) / 2;
    log_variance += weight(64) * (2 * rise * rise - log_variance);
    log_mean += weight(64) * (log - log_mean);
    recent_log += weight(8) * (log - recent_log);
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
    count += later.count;
  }

  // The usual level on the metric's own scale; 0 without one.
  [[nodiscard]] double typical() const { return count == 0 ? 0 : std::exp(log_mean); }

  // How many times the recent level `value` is.
  [[nodiscard]] double jump(double value) const { return value / std::exp(recent_log); }

  // Whether `value` is `factor` times the recent level, and `sigmas` deviations above it.
  [[nodiscard]] bool stands_out(double value, double factor, double sigmas) const {
    const double times = jump(value);
    return count > 0 && times > factor && std::log(times) > sigmas * std::sqrt(log_variance);
  }

  static constexpr std::array<std::string_view, 1> kRetiredFields = {"typical"};

  std::int64_t count = 0;
  double log_mean = 0;      // Over about the last 128 values.
  double recent_log = 0;    // Over about the last 16.
  double log_variance = 0;  // Around the recent level, over about 128 values.
};
BOOST_DESCRIBE_STRUCT(Baseline, (), (count, log_mean, recent_log, log_variance))

}  // namespace nanwatch
