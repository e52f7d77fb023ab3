#pragma once

#include <optional>
#include <string>

#include "job/stop_guard.h"
#include "job/stopper.h"
#include "model/reaction.h"

namespace nanwatch {

// Puts each status of the bound run to the StopGuard. It hands the stopper what the guard allows,
// and says once for each incident why the job is left alone.
class JobReaction : public Reaction {
 public:
  // Without `stop`, only the exit status depends on the guard.
  JobReaction(std::string run, std::optional<StopSettings> stop, Alerts& alerts);

  void update(const RunStatus& run) override;
  [[nodiscard]] bool busy() const override { return stopper_ && stopper_->busy(); }

  // The guard's latest.
  [[nodiscard]] StopGuard::Answer answer() const { return answer_; }

 private:
  void explain(const RunStatus& run, const Incident& incident, WallTime now);

  std::string run_;
  Alerts& alerts_;
  StopGuard guard_;
  StopGuard::Answer answer_ = StopGuard::Answer::kNoTrouble;
  WallTime answer_since_;
  std::string explained_;  // The id of an incident.
  std::optional<Stopper> stopper_;
};

}  // namespace nanwatch
