#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "alert/alerts.h"
#include "job/stop_plan.h"

namespace nanwatch {

// Stops or requeues the bound job once the StopGuard allows it. The daemon may die with
// the job, so it first waits for the checkpoint scan, then for the alerts, and only then acts. It
// draws back if the run recovers or the job is relaunched in the meantime.
class Stopper {
 public:
  Stopper(StopSettings settings, Alerts& alerts, KeyValueStore& key_values);

  // `incident` is the one that the guard allows acting on now, or null.
  void update(const RunStatus& run, const Incident* incident, Action action);
  [[nodiscard]] bool busy() const;
  // It has begun to end or requeue the launch that it wraps, so what follows is its own doing.
  [[nodiscard]] bool has_acted() const { return has_acted_; }

 private:
  struct StopReason {
    RunStatus run;
    Incident incident;
    Action action = Action::kStop;
  };

  void work(const std::stop_token& stop);
  void handle(const std::string& id, const std::stop_token& stop);
  [[nodiscard]] std::optional<StopReason> after_scan(const std::string& id,
                                                     const std::stop_token& stop);
  [[nodiscard]] std::optional<int> running_launch(const std::stop_token& stop) const;
  [[nodiscard]] bool stands(const std::string& id) const;
  void tell(const StopReason& about, const std::string& note, const std::stop_token& stop);
  [[nodiscard]] std::string requeue(const StopReason& about, int launch,
                                    const std::function<bool()>& still_due,
                                    const std::stop_token& stop);
  void begin_to_act(const StopReason& about, const std::string& note);
  [[nodiscard]] std::string end_job(const std::stop_token& stop) const;

  const StopSettings settings_;
  Alerts& alerts_;
  KeyValueStore& key_values_;
  std::atomic<bool> has_acted_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<StopReason> reason_;  // Set for as long as there is a reason to stop.
  std::string handled_;               // The incident last dealt with.
  bool acting_ = false;
  std::jthread worker_;
};

}  // namespace nanwatch
