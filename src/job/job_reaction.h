#pragma once

#include <optional>
#include <set>
#include <string>

#include "job/stop_guard.h"
#include "job/stopper.h"
#include "model/reaction.h"

namespace nanwatch {

// Puts each status of the bound run to the StopGuard, and hands the stopper what the guard allows.
// It says how the job is protected whenever that changes, and once for each incident and reason why
// the job is left alone.
class JobReaction : public Reaction {
 public:
  // Without `stop`, only the exit status depends on the guard. Only a `wrapped` job is told of its
  // protection when no action is asked for.
  JobReaction(std::string run, bool wrapped, std::optional<StopSettings> stop, Alerts& alerts,
              KeyValueStore& key_values);

  void update(const RunStatus& run) override;
  [[nodiscard]] bool busy() const override { return stopper_ && stopper_->busy(); }

  // The guard's latest about a divergence.
  [[nodiscard]] StopGuard::Answer answer() const { return answer_; }
  [[nodiscard]] bool has_acted() const { return stopper_ && stopper_->has_acted(); }

 private:
  void tell_of_protection(const RunStatus& run, WallTime now);
  void explain(const RunStatus& run, const Incident& incident, StopGuard::Answer answer,
               WallTime now);

  std::string run_;
  bool wrapped_;
  std::optional<StopSettings> settings_;
  Alerts& alerts_;
  StopGuard guard_;
  StopGuard::Answer answer_ = StopGuard::Answer::kNoTrouble;
  WallTime began_ = wall_now();
  std::string protection_;
  std::pair<std::string, StopGuard::Answer> refusal_;  // The latest, with its incident's id.
  WallTime refusal_since_;
  std::set<std::pair<std::string, StopGuard::Answer>> explained_;
  std::optional<Stopper> stopper_;
};

}  // namespace nanwatch
