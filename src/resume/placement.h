#pragma once

#include <string>
#include <vector>

#include "checkpoint/discover/checkpoint.h"
#include "resume/history.h"

namespace nanwatch {

// When a checkpoint was saved, relative to the trouble in the logs.
struct SaveTiming {
  enum class When {
    kSafe,       // No later than a good record of each diverged attempt that may have saved it.
    kUnvouched,  // Not known to be late, in logs that have no good record at all.
    kInWindow,   // After the latest attempt's last good record, and before its onset.
    kLate,
    kUnknown,
  };

  When when = When::kUnknown;
  Position position;      // In the log's own numbers, where the checkpoint's step is one of them.
  std::string objection;  // Empty for kSafe and kUnvouched.
};

// One for each checkpoint, which come oldest first. Does no I/O.
[[nodiscard]] std::vector<SaveTiming> place_checkpoints(const std::vector<Checkpoint>& checkpoints,
                                                        const RunHistory& history);

}  // namespace nanwatch
