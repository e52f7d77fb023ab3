#pragma once

#include <algorithm>
#include <chrono>

#include "model/time.h"

namespace nanwatch {

using Clock = std::chrono::steady_clock;

// Spaces out calls to network file systems, over all runs.
class CallBudget {
 public:
  static constexpr double kCallsPerRead = 5;  // open, fstat, two preads and close

  explicit CallBudget(double calls_per_second) : calls_per_second_(calls_per_second) {}

  // Books the calls, and returns when they may be made.
  [[nodiscard]] Clock::time_point book(double calls) {
    const Clock::time_point when = std::max(Clock::now(), free_from_);
    free_from_ = when + std::chrono::duration_cast<Clock::duration>(seconds_for(calls));
    return when;
  }

  // Books calls that have been made already, and returns when the next as many may be.
  [[nodiscard]] Clock::time_point pay_for(std::size_t made) {
    const auto calls = static_cast<double>(made);
    return made > 0 ? book(calls) + time_for(calls) : Clock::now();
  }

  [[nodiscard]] Duration time_for(double calls) const {
    return std::chrono::ceil<Duration>(seconds_for(calls));
  }

  // Runs share the budget, so each log waits for those of all the others.
  void add_log() { ++logs_; }
  [[nodiscard]] Duration time_for_every_log() const { return time_for(logs_ * kCallsPerRead); }

 private:
  [[nodiscard]] std::chrono::duration<double> seconds_for(double calls) const {
    return std::chrono::duration<double>(calls / calls_per_second_);
  }

  double calls_per_second_;
  int logs_ = 0;
  Clock::time_point free_from_;
};

}  // namespace nanwatch
