#pragma once

#include "model/run_status.h"

namespace nanwatch {

// Something the daemon does about verdicts: alert, scan, stop the job. Every call comes from the
// daemon's loop and must return at once, so slow work belongs on the reaction's own thread or in
// a child process. The destructor must not wait long either.
class Reaction {
 public:
  virtual ~Reaction() = default;

  // Called with each new verdict, and about once a second in between.
  virtual void update(const RunStatus& run) = 0;

  // While true, a daemon whose job has ended waits, up to its deadline, and goes on calling update.
  [[nodiscard]] virtual bool busy() const { return false; }

  // The daemon will exit within its deadline, because of a signal or because the job has ended.
  virtual void wind_down() {}

  virtual void report(Health& /*health*/) const {}
};

}  // namespace nanwatch
