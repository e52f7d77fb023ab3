#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "checkpoint/scan_result.h"

namespace nanwatch {

// A run's checkpoints, oldest first, each scanned when first asked about and at most once.
class ScanCache {
 public:
  using Scan = std::function<ScanResult(const Checkpoint&)>;

  ScanCache(std::vector<Checkpoint> checkpoints, Scan scan)
      : checkpoints_(std::move(checkpoints)),
        scan_(std::move(scan)),
        results_(checkpoints_.size()) {}

  [[nodiscard]] const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }

  // Compares its weights with the last usable checkpoint before it, if that has been scanned, and
  // scans back for one if the comparison could make this one unusable. So `usable` does not depend
  // on what else was asked.
  const ScanResult& result(std::size_t index);
  [[nodiscard]] const std::optional<ScanResult>& scanned(std::size_t index) const {
    return results_[index];
  }

  // Scans from the newest back, among those that `eligible` accepts. Crash dumps are not read.
  std::optional<std::size_t> newest_usable(const std::function<bool(std::size_t)>& eligible = {});

 private:
  // Why a usable checkpoint is still not the one to resume from, or nothing.
  std::string damaged_sibling(std::size_t index);
  std::string foreign_weights(std::size_t index);

  std::vector<Checkpoint> checkpoints_;
  Scan scan_;
  std::vector<std::optional<ScanResult>> results_;
};

}  // namespace nanwatch
