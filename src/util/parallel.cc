#include "util/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace nanwatch {
namespace {

// A login node has many cores, and many users.
constexpr std::size_t kMostThreadsAtOnce = 4;

thread_local bool shares_work = false;

}  // namespace

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                         : std::thread::hardware_concurrency();
}

std::size_t spare_threads() {
  return shares_work ? 0 : std::clamp<std::size_t>(usable_cores(), 1, kMostThreadsAtOnce) - 1;
}

void in_parallel(std::size_t count, const std::function<void(const NextIndex& next)>& work) {
  const std::size_t threads = std::min(spare_threads() + 1, count);
  std::atomic<std::size_t> taken = 0;
  const NextIndex next = [&] {
    const std::size_t index = taken++;
    return index < count ? std::optional(index) : std::nullopt;
  };
  std::mutex mutex;
  std::exception_ptr failure;
  const auto share = [&] {
    const bool shared_before = std::exchange(shares_work, shares_work || threads > 1);
    try {
      work(next);
    } catch (const std::exception&) {
      taken = count;
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
    }
    shares_work = shared_before;
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t helper = 1; helper < threads; ++helper) start_helper(helpers, share);
    share();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nanwatch
