#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <thread>

namespace nanwatch {

// Holds the reads of all threads to a rate, so that the job keeps its share of the file system.
class ReadThrottle {
 public:
  using Clock = std::chrono::steady_clock;

  // 0 is no limit.
  explicit ReadThrottle(double bytes_per_second) : bytes_per_second_(bytes_per_second) {}

  // When `bytes` more may be read. Idle time earns no burst.
  [[nodiscard]] Clock::time_point book(std::uint64_t bytes, Clock::time_point now) {
    const std::chrono::duration<double> cost(static_cast<double>(bytes) / bytes_per_second_);
    const std::lock_guard lock(mutex_);
    const Clock::time_point start = std::max(next_, now);
    next_ = start + std::chrono::duration_cast<Clock::duration>(cost);
    return start;
  }

  void wait_for(std::uint64_t bytes) {
    if (bytes_per_second_ > 0) std::this_thread::sleep_until(book(bytes, Clock::now()));
  }

 private:
  double bytes_per_second_;
  std::mutex mutex_;
  Clock::time_point next_;
};

}  // namespace nanwatch
