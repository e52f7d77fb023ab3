#include "util/parallel.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace nanwatch {
namespace {

// A login node has many cores, and many users.
constexpr std::size_t kMostThreadsAtOnce = 4;

thread_local bool shares_work = false;

}  // namespace

void in_parallel(std::size_t count, const std::function<void(const NextIndex& next)>& work) {
  const std::size_t threads =
      shares_work
          ? 1
          : std::min<std::size_t>({std::thread::hardware_concurrency(), kMostThreadsAtOnce, count});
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
    for (std::size_t helper = 1; helper < threads; ++helper) helpers.emplace_back(share);
    share();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nanwatch
