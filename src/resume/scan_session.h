#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/count/engine.h"
#include "checkpoint/distributed/distributed_scan.h"
#include "checkpoint/scan_cache.h"
#include "resume/advise.h"

namespace nanwatch {

// How to scan, as the user gave it.
struct ScanOptions {
  std::string device;
  std::optional<std::int64_t> threads;
  std::optional<double> megabytes_per_second;
  std::string share_folder;
};

// Throws for a value out of range.
[[nodiscard]] EngineSettings engine_settings(const ScanOptions& options);

// The scanning of one command: its back end, its progress bar and, under srun or mpirun, the
// other tasks.
class ScanSession {
 public:
  explicit ScanSession(const ScanOptions& options);

  // In any task but the first: counts for the first until it is done, and returns true. The
  // command must then end with status 0 and print nothing.
  [[nodiscard]] bool served();

  // Shows a bar for the one checkpoint, unless `progress` takes over.
  [[nodiscard]] ScanResult scan(const Checkpoint& checkpoint,
                                const ScanEngine::Progress& progress = {});
  // Scans them all under one bar, so the result never has to scan again.
  [[nodiscard]] ScanCache scan_all(std::vector<Checkpoint> checkpoints);
  [[nodiscard]] ScanEngine& engine();
  // "NVIDIA H100" or "the CPU, because ..."; empty when the CPU was asked for.
  [[nodiscard]] std::string device_text();

  // Finds a run's checkpoints, and scans as many as the advice needs.
  [[nodiscard]] ResumeAdvice advice_for(const RunHistory& history, ScanGoal goal);

 private:
  EngineSettings settings_;
  bool leads_ = true;
  std::unique_ptr<DistributedScan> distributed_;
  std::unique_ptr<ScanEngine> engine_;  // Made at first use: starting a GPU takes a while.
};

}  // namespace nanwatch
