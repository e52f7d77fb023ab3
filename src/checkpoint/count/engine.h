#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/count/counter.h"
#include "checkpoint/count/plan.h"
#include "checkpoint/count/read_throttle.h"

namespace nanwatch {

enum class Device { kAuto, kCpu, kCuda };

struct EngineSettings {
  Device device = Device::kCpu;
  std::size_t threads = 0;      // 0: one for each core that this process may use, up to 16.
  double bytes_per_second = 0;  // 0: no limit.
  std::optional<std::size_t> local_task;  // Its number on the node, under a launcher.
};

// Reads and counts on several threads, with one back end.
class ScanEngine {
 public:
  // Called on the thread that called count(), with the fraction that is done.
  using Progress = std::function<void(double)>;

  // Throws when Device::kCuda cannot be had.
  explicit ScanEngine(const EngineSettings& settings);

  // One result for each job. Throws an Error for a file that cannot be read, and a GpuError only
  // under Device::kCuda: under kAuto it goes on with the CPU.
  [[nodiscard]] std::vector<Counts> count(const ScanPlan& plan, std::span<const ScanPlan::Job> jobs,
                                          const Progress& progress = {});

  [[nodiscard]] bool on_gpu() const { return gpu_.has_value(); }
  // The GPU's name, or why kAuto took none. Empty under kCpu.
  [[nodiscard]] const std::string& device_note() const { return device_note_; }
  [[nodiscard]] ReadThrottle& throttle() { return throttle_; }

 private:
  void choose_gpu();
  void give_up_gpu(const std::string& reason);
  std::vector<Counts> run(const ScanPlan& plan, std::span<const ScanPlan::Job> jobs,
                          const Progress& progress);

  EngineSettings settings_;
  ReadThrottle throttle_;
  std::optional<int> gpu_;
  std::string device_note_;
  std::vector<std::unique_ptr<Counter>> counters_;  // One for each thread, made when first needed.
};

}  // namespace nanwatch
