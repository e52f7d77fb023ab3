#include "job/job_reaction.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "job/protection.h"
#include "util/log.h"

namespace nanwatch {
namespace {

using Answer = StopGuard::Answer;
using IncidentKind = Incident::Kind;

// Before it is said that nothing can be seen.
constexpr Duration kTimeToStart{3000};

const Incident* open_incident(const RunStatus& run, IncidentKind kind) {
  const auto found = std::ranges::find_if(run.incidents, [&](const Incident& incident) {
    return incident.kind == kind && incident.state == Incident::State::kOpen;
  });
  return found == run.incidents.end() ? nullptr : &*found;
}

// Every stop begins with such a wait, which is news only when it lasts.
Duration usual_wait(Answer answer) {
  if (answer == Answer::kStillWriting) return Duration(8000);
  const bool passes = answer == Answer::kNotGoingOn || answer == Answer::kUnknownWriter ||
                      answer == Answer::kOutputIsHealthy;
  return passes ? 2 * StopGuard::kGoesOnFor : Duration();
}

}  // namespace

JobReaction::JobReaction(std::string run, bool wrapped, std::optional<StopSettings> stop,
                         Alerts& alerts, KeyValueStore& key_values)
    : run_(std::move(run)), wrapped_(wrapped), settings_(std::move(stop)), alerts_(alerts) {
  if (settings_) stopper_.emplace(*settings_, alerts, key_values);
}

void JobReaction::update(const RunStatus& run) {
  if (run.name != run_ || !run.caught_up) return;
  const WallTime now = wall_now();
  answer_ = guard_.observe(run, now);
  if (wrapped_ || settings_) tell_of_protection(run, now);
  if (!stopper_) return;

  // A job that ends in a timeout, or that hangs after a crash, has both stalled and crashed.
  const bool hangs_in_crash = !run.ended && settings_->on_crash == Action::kNothing;
  const bool crashed_in_stall = run.ended && settings_->on_crash == Action::kRequeue;
  const std::array<std::tuple<IncidentKind, Action, Answer>, 3> troubles = {{
      {IncidentKind::kDivergence, settings_->on_diverge, answer_},
      {IncidentKind::kFailure, hangs_in_crash ? settings_->on_stall : settings_->on_crash,
       guard_.on_crash(run, now)},
      {IncidentKind::kStall, crashed_in_stall ? Action::kRequeue : settings_->on_stall,
       guard_.on_stall(run, now)},
  }};
  const Incident* refused = nullptr;
  Answer refusal = Answer::kNoTrouble;
  for (const auto& [kind, action, answer] : troubles) {
    const Incident* incident = open_incident(run, kind);
    if (incident == nullptr || action == Action::kNothing) continue;
    if (answer == Answer::kAct) return stopper_->update(run, incident, action);
    if (refused != nullptr || reason_text(answer).empty()) continue;
    refused = incident;
    refusal = answer;
  }
  stopper_->update(run, nullptr, Action::kNothing);
  if (refused != nullptr && !has_acted()) explain(run, *refused, refusal, now);
}

void JobReaction::tell_of_protection(const RunStatus& run, WallTime now) {
  const bool too_soon = !run.job.has_records && now < began_ + kTimeToStart;
  if (run.ended || too_soon || !run.job.folders.looked || has_acted()) return;
  std::string text = protection_text(run.job, settings_);
  if (text == protection_) return;
  log::info("{}: {}", run.name, text);
  protection_ = std::move(text);
}

void JobReaction::explain(const RunStatus& run, const Incident& incident, Answer answer,
                          WallTime now) {
  const std::pair refusal(incident.id, answer);
  if (std::exchange(refusal_, refusal) != refusal) refusal_since_ = now;
  // After the end, what became of a divergence is told with the exit status.
  if (run.ended ? incident.kind == IncidentKind::kDivergence || !wrapped_
                : now < refusal_since_ + usual_wait(answer)) {
    return;
  }
  if (!explained_.insert(refusal).second) return;
  const std::string note =
      fmt::format("the job is {}, because {}", run.ended ? "not requeued" : "left alone for now",
                  reason_text(answer));
  log::warning("{}: {}", run.name, note);
  alerts_.announce(run, incident, note);
}

}  // namespace nanwatch
