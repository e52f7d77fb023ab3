#pragma once

#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "alert/outbox.h"
#include "alert/planner.h"
#include "model/reaction.h"

namespace nanwatch {

struct AlertSettings {
  std::vector<Destination> destinations;
  // The run that is bound to a job, if any. Its logs may end in an earlier launch, so only what it
  // logs from now on is news.
  std::string bound_run;
  std::string slurm_job;
  RetryPolicy retries;
  Duration refresh_interval{60000};
};

// Tells every destination about incidents. Each has its own outbox, so a dead one delays no other.
class Alerts : public Reaction {
 public:
  Alerts(AlertSettings settings, KeyValueStore& key_values);
  ~Alerts() override;

  void update(const RunStatus& run) override;
  [[nodiscard]] bool busy() const override;  // Safe on any thread.
  void wind_down() override;
  void report(Health& health) const override;

  // Tells what is being done to the job. Safe on any thread.
  void announce(const RunStatus& run, const Incident& incident, std::string note);

 private:
  struct RunAlerts {
    AlertPlanner planner;
    std::string memory;  // As in the key-value store.
    std::chrono::steady_clock::time_point next_refresh;
  };

  RunAlerts& watched(const std::string& name);
  void send(const std::string& name, std::vector<Notice> notices);
  [[nodiscard]] std::string job_of(const std::string& name) const;

  const AlertSettings settings_;
  KeyValueStore& key_values_;
  std::list<Outbox> outboxes_;
  std::mutex mutex_;
  std::map<std::string, RunAlerts> runs_;
};

}  // namespace nanwatch
