#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/engine.h"
#include "checkpoint/survey.h"
#include "checkpoint/team.h"
#include "cli/command.h"

namespace nanwatch {

// The flags of every command that scans.
struct ScanOptions {
  std::string device;  // Set it to the command's default.
  std::optional<std::int64_t> threads;
  std::optional<double> megabytes_per_second;
  std::string share_folder;
};
[[nodiscard]] std::vector<Option> scan_options(ScanOptions& options);

// Throws for a value out of range.
[[nodiscard]] EngineSettings engine_settings(const ScanOptions& options);

// The scanning of one command: its back end, its progress bar and, under srun or mpirun, its team.
class ScanSession {
 public:
  explicit ScanSession(const ScanOptions& options);

  // In any task but the first: counts for the first until it is done, and returns true. The
  // command must then end with status 0 and print nothing.
  [[nodiscard]] bool served();

  // Shows a bar for the one checkpoint, unless `progress` takes over.
  [[nodiscard]] ScanResult scan(const Checkpoint& checkpoint,
                                const Engine::Progress& progress = {});
  [[nodiscard]] Engine& engine();

 private:
  EngineSettings settings_;
  bool leads_ = true;
  std::unique_ptr<Team> team_;
  std::unique_ptr<Engine> engine_;  // Made at first use: starting a GPU takes a while.
};

}  // namespace nanwatch
