#pragma once

#include <chrono>
#include <cstddef>
#include <set>
#include <utility>
#include <vector>

namespace nanwatch {

// When each run, known by its index, next needs the loop. A turn then costs only as much as the
// runs that are due.
class Agenda {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // An earlier time for the same run stands.
  void add(std::size_t run, Time when) {
    if (run >= times_.size()) times_.resize(run + 1, Time::max());
    if (times_[run] <= when) return;
    queue_.erase({std::exchange(times_[run], when), run});
    queue_.emplace(when, run);
  }

  void add_now(std::size_t run) { add(run, Time()); }

  // Removes the runs that are due, and returns them.
  [[nodiscard]] std::vector<std::size_t> take_due(Time now) {
    std::vector<std::size_t> due;
    while (next() <= now) {
      due.push_back(queue_.extract(queue_.begin()).value().second);
      times_[due.back()] = Time::max();
    }
    return due;
  }

  [[nodiscard]] Time next() const { return queue_.empty() ? Time::max() : queue_.begin()->first; }

 private:
  std::vector<Time> times_;
  std::set<std::pair<Time, std::size_t>> queue_;
};

}  // namespace nanwatch
