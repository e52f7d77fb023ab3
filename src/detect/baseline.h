#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace nanwatch {

// What is usual for a positive metric: a moving mean and deviation of its logarithm, over about
// the last 128 values. Losses and norms vary by factors, so on a linear scale ordinary batches
// would stand many deviations out.
struct Baseline {
  void add(double value) {
    const double weight = 1.0 / static_cast<double>(std::min<std::int64_t>(++count, 64));
    const double distance = std::log(value) - log_mean;
    log_mean += weight * distance;
    log_variance = (1 - weight) * (log_variance + weight * distance * distance);
    typical = std::exp(log_mean);
  }

  // Whether `value` is `factor` times the typical value, and `sigmas` deviations above it.
  [[nodiscard]] bool stands_out(double value, double factor, double sigmas) const {
    return count > 0 && value > factor * typical &&
           std::log(value) > log_mean + sigmas * std::sqrt(log_variance);
  }

  std::int64_t count = 0;
  double log_mean = 0;
  double log_variance = 0;
  double typical = 0;
};

}  // namespace nanwatch
