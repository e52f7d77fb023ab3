#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "alert/destination.h"
#include "model/reaction.h"

namespace nanwatch {

// Fetches a URL at intervals for as long as the daemon's loop turns, so that whatever serves it
// notices a watcher that has died or hangs.
class Heartbeat final : public Reaction {
 public:
  Heartbeat(Destination destination, Duration interval);

  void update(const RunStatus& /*run*/) override {}
  // The loop calls it every second, also while there is no run.
  void report(Health& health) const override;

 private:
  void beat(const std::stop_token& stop);

  const Destination destination_;
  const Duration interval_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any turned_;
  mutable bool has_turned_ = false;  // The loop, since the last beat.
  std::jthread worker_;
};

}  // namespace nanwatch
