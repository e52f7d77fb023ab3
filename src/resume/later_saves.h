#pragma once

#include <vector>

#include "checkpoint/discover/checkpoint.h"
#include "resume/history.h"

namespace nanwatch {

// A diverged attempt leaves checkpoints behind, and a later attempt may save the same steps again.
// This tells the two apart where no log line announces the checkpoint. In doubt, it is a leftover.
class LaterSaves {
 public:
  // The checkpoints come oldest first. Both arguments must outlive this object.
  LaterSaves(const std::vector<Checkpoint>& checkpoints, const RunHistory& history);

  // Whether some attempt after the one with the index `diverged` wrote this one of the checkpoints.
  [[nodiscard]] bool saved_after(std::size_t diverged, const Checkpoint& checkpoint) const;

 private:
  using AttemptSummary = RunHistory::Attempt;

  [[nodiscard]] std::optional<bool> is_after(const ProgressMark& mark,
                                             const Position& record) const;
  [[nodiscard]] bool began_before(const AttemptSummary& later, const AttemptSummary& diverged,
                                  const Checkpoint& checkpoint) const;
  [[nodiscard]] bool left_untouched(const AttemptSummary& later,
                                    const Checkpoint& checkpoint) const;

  const std::vector<Checkpoint>& checkpoints_;
  const RunHistory& history_;
  bool steps_restart_;  // With each epoch, so that they are not the steps in checkpoints.
};

}  // namespace nanwatch
