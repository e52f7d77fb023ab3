#include "alert/alerts.h"

#include <algorithm>

#include "util/log.h"
#include "util/text.h"

namespace nanwatch {
namespace {

std::string key_of(const std::string& run) { return "alerts/told/" + run; }

}  // namespace

Alerts::Alerts(AlertSettings settings, KeyValueStore& key_values)
    : settings_(std::move(settings)), key_values_(key_values) {
  review_leftovers(key_values_, settings_.destinations, wall_now());
  for (const Destination& destination : settings_.destinations) {
    outboxes_.emplace_back(destination, key_values_, settings_.retries);
  }
}

Alerts::~Alerts() {
  for (const Outbox& outbox : outboxes_) {
    if (const std::int64_t left = outbox.pending(); left > 0) {
      log::warning("{}: {} not delivered; a restart with the same database sends what is kept",
                   outbox.destination().label, counted(left, "alert"));
    }
  }
}

Alerts::RunAlerts& Alerts::watched(const std::string& name) {
  if (const auto found = runs_.find(name); found != runs_.end()) return found->second;
  const std::string memory = key_values_.read(key_of(name))[key_of(name)];
  return runs_.emplace(name, RunAlerts{AlertPlanner(memory, name != settings_.bound_run), memory})
      .first->second;
}

std::string Alerts::job_of(const std::string& name) const {
  return name == settings_.bound_run ? settings_.slurm_job : "";
}

void Alerts::send(const std::string& name, std::vector<Notice> notices) {
  for (Notice& notice : notices) {
    notice.slurm_job = job_of(name);
    for (Outbox& outbox : outboxes_) outbox.send(notice_body(notice, outbox.destination().kind));
  }
  // After the alerts themselves: a crash in between repeats one rather than losing it.
  RunAlerts& run = watched(name);
  if (std::string memory = run.planner.memory(); memory != run.memory) {
    key_values_.put(key_of(name), memory);
    run.memory = std::move(memory);
  }
}

void Alerts::update(const RunStatus& run) {
  if (!run.caught_up || outboxes_.empty()) return;
  const std::lock_guard lock(mutex_);
  RunAlerts& state = watched(run.name);
  send(run.name, state.planner.observe(run, wall_now()));

  const auto now = std::chrono::steady_clock::now();
  if (now < state.next_refresh) return;
  state.next_refresh = now + settings_.refresh_interval;
  for (Notice& notice : state.planner.standing(run, wall_now())) {
    notice.slurm_job = job_of(run.name);
    for (Outbox& outbox : outboxes_) {
      const Destination::Kind kind = outbox.destination().kind;
      if (kind == Destination::Kind::kAlertmanager) outbox.refresh(notice_body(notice, kind));
    }
  }
}

void Alerts::announce(const RunStatus& run, const Incident& incident, std::string note) {
  if (outboxes_.empty()) return;
  const std::lock_guard lock(mutex_);
  send(run.name, watched(run.name).planner.action(run, incident, std::move(note), wall_now()));
}

bool Alerts::busy() const {
  return std::ranges::any_of(outboxes_, [](const Outbox& outbox) { return outbox.pending() > 0; });
}

void Alerts::wind_down() {
  for (Outbox& outbox : outboxes_) outbox.hurry();
}

void Alerts::report(Health& health) const {
  for (const Outbox& outbox : outboxes_) outbox.report(health);
}

}  // namespace nanwatch
