#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/time.h"

namespace nanwatch {

// Threads for file-system calls, any of which may hang for ever. A hung one is replaced, up to
// kMostThreads, and is left behind at exit. Use it from the loop's thread only.
class ReadPool {
 public:
  static constexpr std::size_t kMostThreads = 64;
  static constexpr std::size_t kBufferBytes = std::size_t{256} * 1024;

  // What to do on the loop once the call has returned, and the memory that this holds.
  struct Result {
    std::function<void()> deliver;
    std::size_t bytes = 0;
  };
  // Runs on a worker, so it must own or share all that it touches.
  using Job = std::function<Result(std::span<char> buffer)>;

  // `on_results` is called from a worker when there is something to take, and never after the
  // pool is destroyed.
  explicit ReadPool(std::function<void()> on_results);
  // One run's way into the threads of `pool`. `on_delivery` is called on the loop after each of its
  // results, which tells the loop whom to attend to. It must outlive the deliveries of `pool`.
  ReadPool(ReadPool& pool, std::function<void()> on_delivery);
  ReadPool(const ReadPool&) = delete;
  ReadPool& operator=(const ReadPool&) = delete;
  ~ReadPool();

  void submit(std::string path, Job job);
  // Delivers the results that are ready, in order.
  void deliver();
  // Adds threads if hung ones keep jobs waiting. Returns whether any job is waiting or running.
  bool tend();
  // The paths of the calls that have been running for longer than `age`.
  [[nodiscard]] std::vector<std::string> stuck(Duration age) const;

 private:
  struct Shared;
  void add_thread();

  std::shared_ptr<Shared> shared_;
  std::function<void()> on_delivery_;  // Empty in the pool that owns the threads.
};

}  // namespace nanwatch
