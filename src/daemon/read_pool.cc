#include "daemon/read_pool.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kBytesWaiting = 4 << 20;
constexpr auto kSlowAfter = 50ms;
constexpr std::size_t kResultsAtOnce = 512;

}  // namespace

struct ReadPool::Shared {
  struct Worker {
    std::thread thread;
    std::string path;
    std::optional<Clock::time_point> busy_since;
  };

  struct Waiting {
    std::string path;
    Job job;
    const ReadPool* client;
  };

  void work(Worker& worker) {
    std::vector<char> buffer(kBufferBytes);
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [this] { return stopping || (!jobs.empty() && bytes < kBytesWaiting); });
      if (stopping) return;
      auto [path, job, client] = std::move(jobs.front());
      jobs.pop_front();
      worker.path = std::move(path);
      worker.busy_since = Clock::now();
      lock.unlock();
      Result result = std::exchange(job, nullptr)(buffer);
      lock.lock();
      worker.busy_since.reset();
      if (stopping) {
        wake.notify_all();
        return;
      }
      bytes += result.bytes;
      if (results.empty()) first_result_at = Clock::now();
      results.emplace_back(std::move(result), client);
      // Waking the loop costs more than a read. Should the next job hang, tend() wakes it.
      if (jobs.empty() || bytes >= kBytesWaiting || results.size() >= kResultsAtOnce) announce();
    }
  }

  void announce() {
    if (!results.empty() && !std::exchange(announced, true)) on_results();
  }

  std::function<void()> on_results;
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<Waiting> jobs;
  std::vector<std::pair<Result, const ReadPool*>> results;
  Clock::time_point first_result_at;
  std::size_t bytes = 0;
  std::deque<Worker> workers;
  bool announced = false;
  bool stopping = false;
};

ReadPool::ReadPool(std::function<void()> on_results) : shared_(std::make_shared<Shared>()) {
  shared_->on_results = std::move(on_results);
  const std::scoped_lock lock(shared_->mutex);
  add_thread();
}

ReadPool::ReadPool(ReadPool& pool, std::function<void()> on_delivery)
    : shared_(pool.shared_), on_delivery_(std::move(on_delivery)) {}

ReadPool::~ReadPool() {
  if (on_delivery_) return;
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->wake.notify_all();
  shared_->wake.wait_for(lock, 300ms, [this] {
    return std::ranges::none_of(shared_->workers,
                                [](const auto& worker) { return worker.busy_since.has_value(); });
  });
  std::vector<std::thread> ending;
  for (Shared::Worker& worker : shared_->workers) {
    if (worker.busy_since) {
      worker.thread.detach();
    } else {
      ending.push_back(std::move(worker.thread));
    }
  }
  shared_->jobs.clear();
  shared_->results.clear();
  lock.unlock();
  for (std::thread& thread : ending) thread.join();
}

void ReadPool::submit(std::string path, Job job) {
  const std::scoped_lock lock(shared_->mutex);
  shared_->jobs.push_back({std::move(path), std::move(job), this});
  if (shared_->jobs.size() <= shared_->workers.size()) shared_->wake.notify_one();
}

void ReadPool::deliver() {
  std::unique_lock lock(shared_->mutex);
  const auto results = std::exchange(shared_->results, {});
  shared_->announced = false;
  if (std::exchange(shared_->bytes, 0) >= kBytesWaiting) shared_->wake.notify_all();
  lock.unlock();
  for (const auto& [result, client] : results) {
    result.deliver();
    if (client->on_delivery_) client->on_delivery_();
  }
}

bool ReadPool::tend() {
  const std::scoped_lock lock(shared_->mutex);
  const auto now = Clock::now();
  const auto& workers = shared_->workers;
  const auto is_slow = [&](const auto& worker) {
    return worker.busy_since && now - *worker.busy_since > kSlowAfter;
  };
  if (now - shared_->first_result_at > kSlowAfter) shared_->announce();
  if (std::ranges::all_of(workers, is_slow) && workers.size() < kMostThreads) add_thread();
  return !shared_->jobs.empty() || std::ranges::any_of(workers, [](const auto& worker) {
    return worker.busy_since.has_value();
  });
}

std::vector<std::string> ReadPool::stuck(Duration age) const {
  const std::scoped_lock lock(shared_->mutex);
  std::vector<std::string> paths;
  for (const Shared::Worker& worker : shared_->workers) {
    if (worker.busy_since && Clock::now() - *worker.busy_since > age) paths.push_back(worker.path);
  }
  return paths;
}

void ReadPool::add_thread() {
  Shared::Worker& worker = shared_->workers.emplace_back();
  worker.thread = std::thread([shared = shared_, &worker] { shared->work(worker); });
}

}  // namespace nanwatch
