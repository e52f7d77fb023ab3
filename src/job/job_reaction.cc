#include "job/job_reaction.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "util/log.h"

namespace nanwatch {

JobReaction::JobReaction(std::string run, std::optional<StopSettings> stop, Alerts& alerts)
    : run_(std::move(run)), alerts_(alerts) {
  if (stop) stopper_.emplace(std::move(*stop), alerts);
}

void JobReaction::update(const RunStatus& run) {
  if (run.name != run_ || !run.caught_up) return;
  const WallTime now = wall_now();
  const StopGuard::Answer answer = guard_.observe(run, now);
  if (std::exchange(answer_, answer) != answer) answer_since_ = now;
  if (!stopper_) return;
  const auto open = std::ranges::find_if(run.incidents, [](const Incident& incident) {
    return incident.kind == Incident::Kind::kDivergence && incident.state == Incident::State::kOpen;
  });
  const Incident* incident = open == run.incidents.end() ? nullptr : &*open;
  stopper_->update(run, answer == StopGuard::Answer::kAct ? incident : nullptr);
  if (incident != nullptr && !run.ended) explain(run, *incident, now);
}

void JobReaction::explain(const RunStatus& run, const Incident& incident, WallTime now) {
  // Every stop begins with this wait, which is news only when it lasts.
  const bool usual_wait =
      answer_ == StopGuard::Answer::kNotGoingOn && now < answer_since_ + 2 * StopGuard::kGoesOnFor;
  const std::string_view reason = reason_text(answer_);
  if (reason.empty() || usual_wait || std::exchange(explained_, incident.id) == incident.id) return;
  const std::string note = fmt::format("the job is left alone for now, because {}", reason);
  log::warning("{}: {}", run.name, note);
  alerts_.announce(run, incident, note);
}

}  // namespace nanwatch
