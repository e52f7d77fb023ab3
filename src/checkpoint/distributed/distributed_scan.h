#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <thread>

#include "checkpoint/count/engine.h"
#include "checkpoint/distributed/launch.h"

namespace nanwatch {

// The tasks of one launch, sharing scans. Task 0 leads: it decides what to scan, counts its share
// and merges. The others serve. They meet in a folder, because they need a shared file system for
// the checkpoints anyway, and linking MPI would tie the binary to one cluster's build of it:
//
//   task-K       a number that task K changes while it lives
//   request-R    the tasks that take part in scan R, and its files
//   result-R-K   the counts of task K's share
//
// The leader counts any share whose task never came, died or failed. So the answer is that of a
// lone scan, whatever happens to the others, and nobody waits for ever.
class DistributedScan {
 public:
  struct Timing {
    std::chrono::milliseconds gathering{10'000};  // For the other tasks to start.
    std::chrono::milliseconds silence{30'000};    // After which a task counts as dead.
    std::chrono::milliseconds heartbeat{1'000};
  };

  // Makes a hidden folder in `parent`, and removes it when the leader ends. Throws when it cannot.
  DistributedScan(const TaskLaunch& launch, const std::filesystem::path& parent, Timing timing);
  DistributedScan(const DistributedScan&) = delete;
  DistributedScan& operator=(const DistributedScan&) = delete;
  ~DistributedScan();

  // For the leader: as ScanEngine::count() for all the jobs of the plan.
  [[nodiscard]] std::vector<Counts> count(const ScanPlan& plan, ScanEngine& engine,
                                          const ScanEngine::Progress& progress);
  // Shares that other tasks have counted for the leader.
  [[nodiscard]] std::size_t shares_received() const { return shares_received_; }

  // For the others: counts what the leader asks for, until it is done or gone.
  void serve(ScanEngine& engine);

 private:
  using Clock = std::chrono::steady_clock;
  struct Heartbeat {
    std::string beat;
    Clock::time_point changed = Clock::now();
  };

  void gather();
  void remove_folder() const;
  [[nodiscard]] std::set<std::string> listing() const;
  [[nodiscard]] std::string content(const std::string& name) const;
  [[nodiscard]] bool alive(std::size_t task);
  [[nodiscard]] std::optional<std::vector<Counts>> await(std::size_t task, const ScanPlan& plan,
                                                         TaskShare share);
  void answer(ScanEngine& engine);

  TaskLaunch launch_;
  std::filesystem::path folder_;
  Timing timing_;
  std::vector<std::size_t> members_;  // Empty until gathered; then the leader is first.
  std::map<std::size_t, Heartbeat> heartbeats_;
  std::size_t request_ = 0;
  std::size_t shares_received_ = 0;
  std::jthread heartbeat_thread_;
};

}  // namespace nanwatch
