#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "model/reaction.h"
#include "resume/history.h"
#include "resume/inspection.h"

namespace nanwatch {

// Looks after the files of a bound job: notes when any of them changes, has each new checkpoint
// read, and holds the last good one. All of that is on a thread that is left behind if a disk
// hangs.
class FolderWatch final : public Reaction {
 public:
  struct Settings {
    std::string run;
    std::vector<std::string> paths;  // Without the spool.
    WallTime launched;
    bool hold = false;
    // These two read checkpoints, and are empty when none may be. They must end soon after a stop
    // request, and may throw.
    std::function<Inspection(const std::string& path, const std::stop_token&)> inspect;
    std::function<ResumeAdvice(const RunHistory&, const std::stop_token&)> advise;
    // Never called once the watch is destroyed.
    std::function<void(const FolderSurvey&)> publish;
  };

  explicit FolderWatch(Settings settings);
  ~FolderWatch() override;

  void update(const RunStatus& run) override;
  [[nodiscard]] bool busy() const override { return busy_; }

 private:
  struct Shared;
  class Surveyor;

  std::shared_ptr<Shared> shared_;
  bool busy_ = false;  // The job has ended, and its status does not show the last look yet.
};

}  // namespace nanwatch
