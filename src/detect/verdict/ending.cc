#include "detect/verdict/ending.h"

#include <fmt/core.h>

#include <algorithm>

#include "detect/rules/stall.h"
#include "detect/verdict/failure/culprits.h"
#include "detect/verdict/failure/failure.h"
#include "model/phrases.h"

namespace nanwatch {
namespace {

// The first of the trainer's own events of a kind that still stands.
const PlacedEvent* first_standing(const AttemptEvidence& evidence, EventKind kind) {
  const PlacedEvent* first = nullptr;
  for (const PlacedEvent& event : evidence.events) {
    if (event.tally->kind != kind || event.tally->latest.failure || !still_stands(event)) continue;
    // A home-made loop may announce the end of every epoch in the same words.
    if (kind == EventKind::kFinished && evidence.source != nullptr && evidence.source->guessed &&
        event.first->after != event.tally->latest.after)
      continue;
    if (first == nullptr || written_before(event, *first).value_or(false)) first = &event;
  }
  return first;
}

void end_with(Ending ending, const PlacedEvent& event, std::string summary, Attempt& attempt) {
  const Occurrence& occurrence = event.tally->latest;
  attempt.ending = ending;
  attempt.findings.push_back({.rule = "ending",
                              .summary = std::move(summary),
                              .where = event.placed->cite(occurrence.point, occurrence.text),
                              .after = occurrence.after});
}

void end_in_timeout(const AttemptEvidence& evidence, const Sign& timeout, Attempt& attempt) {
  std::string summary = "stalled: a collective operation timed out";
  if (!attempt.suspect_ranks.empty()) {
    summary += fmt::format("; the others were waiting for {}", ranks_text(attempt.suspect_ranks));
  }
  end_with(Ending::kStalled, *timeout.event, summary, attempt);
  const Rule& rule = *evidence.rules.find(Stall::kName);
  Finding& finding = attempt.findings.back();
  finding.rule = rule.name;
  finding.severity = rule.severity;
  finding.alerts = rule.enabled && rule.alert;
}

// A step that starts again from the top may only count within an epoch.
bool end_at_last_step(const AttemptEvidence& evidence, Attempt& attempt) {
  for (const WorkerHistory& history : evidence.logs.histories) {
    const PlacedSegment& placed = history.segments.back();
    const SegmentBounds& bounds = placed.bounds();
    if (!bounds.planned_end.known() || bounds.planned_end != bounds.last.position ||
        (bounds.generation > 0 && !bounds.launched)) {
      continue;
    }
    attempt.ending = Ending::kFinished;
    attempt.findings.push_back(
        {.rule = "ending",
         .summary = fmt::format("finished: it reached its last {}",
                                bounds.last.position.step ? evidence.step_word() : "epoch"),
         .where = placed.cite(bounds.last)});
    return true;
  }
  return false;
}

// Takes out what a known ending accounts for, or the job has outlived.
void discount(const PlacedEvent* finish, Signs& signs) {
  const bool exited_well =
      signs.job_exit != nullptr && signs.job_exit->event->tally->kind == EventKind::kFinished;
  const auto is_stop = [](const Sign* sign) {
    return sign->is_exit() || is_cancellation(sign->kind());
  };
  if (signs.job_exit == nullptr && std::ranges::none_of(signs.standing, is_stop))
    signs.own_stop = nullptr;
  const auto follows = [](const Sign& sign, const PlacedEvent& event) {
    return written_before(event, *sign.event);
  };
  std::erase_if(signs.standing, [&](const Sign* sign) {
    if (signs.own_stop != nullptr) {
      return !sign->firm || sign->role() != FailureRole::kCause || is_cancellation(sign->kind()) ||
             follows(*sign, *signs.own_stop->event).value_or(false);
    }
    // A script can exit with 0 after its trainer has crashed, so a firm error stays.
    if (exited_well && !sign->firm) return true;
    if (finish == nullptr) return false;
    return !follows(*sign, *finish).value_or(sign->is_exit()) || is_cancellation(sign->kind()) ||
           sign->role() == FailureRole::kCascade;
  });
  if (finish != nullptr && std::ranges::none_of(signs.standing, &Sign::firm))
    signs.standing.clear();
}

}  // namespace

Prospects find_ending(const AttemptEvidence& evidence, bool watched, Attempt& attempt) {
  Signs signs(evidence);
  const PlacedEvent* finish =
      signs.of_later_launch ? nullptr : first_standing(evidence, EventKind::kFinished);
  const bool fatal = attempt.status == Status::kDiverged && !signs.of_later_launch &&
                     first_standing(evidence, EventKind::kFatal) != nullptr;
  discount(finish, signs);
  const Sign* cause = first_cause(signs.standing, signs.overtaken);
  // A trainer that gives up on a NaN takes the other ranks with it.
  const bool gave_up =
      fatal || (attempt.status == Status::kDiverged && cause != nullptr &&
                cause->role() != FailureRole::kCause && cause->kind() != FailureKind::kSignal &&
                first_standing(evidence, EventKind::kNonfinite) != nullptr);
  if (cause != nullptr && !gave_up) attempt.failure = failure_from(evidence, signs, *cause);
  auto& failure = attempt.failure;
  // Nothing more is to come in a log that has been read to its end.
  if (failure && !watched && cause->firm) failure->confirmed = true;
  // A size that was only counted from the ranks that print misses the one that could not.
  if (failure && !failure->ranks.empty() && attempt.world_size)
    attempt.world_size = std::max(*attempt.world_size, failure->ranks.back() + 1);

  SignList timeouts = signs.standing;
  // While a job is watched, its silence tells whether a mere warning of a stall was right.
  std::erase_if(timeouts, [&](const Sign* sign) {
    return !sign->is_timeout() || (!sign->firm && (watched || sign != cause));
  });
  if (failure) attempt.suspect_ranks = failure->ranks;
  if (!timeouts.empty()) {
    if (attempt.suspect_ranks.empty() && !(failure && is_cancellation(failure->kind)))
      attempt.suspect_ranks = awaited_ranks(evidence, signs);
    if (failure && !cause->is_timeout())
      end_with(Ending::kCrashed, *cause->event, failure_text(*failure), attempt);
    end_in_timeout(evidence, *earliest(timeouts), attempt);
    return {.may_be_alive = false};
  }
  if (gave_up) {
    attempt.ending = Ending::kCrashed;
  } else if (failure && failure->kind == FailureKind::kHang) {
    attempt.ending = Ending::kRunning;
    return {};
  } else if (failure) {
    end_with(is_cancellation(failure->kind) ? Ending::kCancelled : Ending::kCrashed, *cause->event,
             failure_text(*failure), attempt);
    // An error that no launcher or scheduler bears out may leave a job that hangs for ever.
    const bool over =
        signs.job_exit != nullptr || std::ranges::any_of(signs.standing, [](const Sign* sign) {
          return sign->firm && !sign->traits().tentative;
        });
    return {.may_be_alive = !over, .ends_in_uncaught_error = cause->firm};
  } else if (signs.own_stop != nullptr) {
    end_with(Ending::kCancelled, *signs.own_stop->event, signs.own_stop->said().summary, attempt);
  } else if (finish != nullptr) {
    end_with(Ending::kFinished, *finish, "finished", attempt);
  } else if (signs.job_exit != nullptr) {
    end_with(Ending::kFinished, *signs.job_exit->event, signs.job_exit->said().summary, attempt);
  } else if (!end_at_last_step(evidence, attempt)) {
    if (watched) attempt.ending = Ending::kRunning;
    return {};
  }
  return {.may_be_alive = false};
}

}  // namespace nanwatch
