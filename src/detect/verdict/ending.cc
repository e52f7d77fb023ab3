#include "detect/verdict/ending.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "detect/rules/stall.h"
#include "model/phrases.h"

namespace nanwatch {
namespace {

// A job prints a little more while it is being killed.
constexpr std::int64_t kRecordsAfterAnEnding = 2;

bool stands(const PlacedEvent& event) {
  return event.good_after.value_or(0) <=
             (event.tally->traits.tentative ? 0 : kRecordsAfterAnEnding) &&
         !(event.tally->traits.tentative &&
           probably_before(event.tally->latest.after, event.placed->bounds().last.position));
}

bool came_before(const PlacedEvent* a, const PlacedEvent* b) {
  const LogPoint& first = a->tally->latest.point;
  const LogPoint& second = b->tally->latest.point;
  if (a->placed->log == b->placed->log) return first.line < second.line;
  if (comparable(first.time, second.time)) return first.time < second.time;
  return a->placed->log->name_order < b->placed->log->name_order;
}

std::vector<const PlacedEvent*> standing(const AttemptEvidence& evidence, EventKind kind) {
  std::vector<const PlacedEvent*> found;
  for (const PlacedEvent& event : evidence.events) {
    if (event.tally->kind == kind && stands(event)) found.push_back(&event);
  }
  return found;
}

const PlacedEvent* first_of(const std::vector<const PlacedEvent*>& all, bool tentative_too) {
  const PlacedEvent* first = nullptr;
  for (const PlacedEvent* event : all) {
    if (event->tally->traits.tentative && !tentative_too) continue;
    if (first == nullptr || came_before(event, first)) first = event;
  }
  return first;
}

// The ranks that time out were waiting. The silent ones are suspects, if they are few enough to
// stand out: usually the launcher kills most ranks before they can say anything.
std::vector<Rank> silent_ranks(const AttemptEvidence& evidence,
                               const std::vector<const PlacedEvent*>& timeouts) {
  std::set<Rank> victims;
  for (const PlacedEvent* event : timeouts) {
    if (event->placed->worker.rank) victims.insert(*event->placed->worker.rank);
  }
  // Timing one of them gives up first, those that were waiting with it lose their connection
  // instead.
  for (const PlacedEvent& event : evidence.events) {
    if (event.tally->traits.cascade && event.placed->worker.rank)
      victims.insert(*event.placed->worker.rank);
  }
  std::vector<Rank> silent;
  for (Rank rank = 0; rank < evidence.world_size.value_or(0) && silent.size() <= victims.size();
       ++rank) {
    if (!victims.contains(rank)) silent.push_back(rank);
  }
  return silent.size() <= victims.size() ? silent : std::vector<Rank>();
}

void end_with(Ending ending, const PlacedEvent& event, std::string summary, Attempt& attempt) {
  const Occurrence& occurrence = event.tally->latest;
  attempt.ending = ending;
  attempt.findings.push_back(
      {.rule = "ending",
       .summary = summary.empty() ? std::string(name_of(ending)) : std::move(summary),
       .where = event.placed->cite(occurrence.point, occurrence.text),
       .after = occurrence.after});
}

void end_in_timeout(const AttemptEvidence& evidence,
                    const std::vector<const PlacedEvent*>& timeouts, Attempt& attempt) {
  attempt.suspect_ranks = silent_ranks(evidence, timeouts);
  std::string summary = "stalled: a collective operation timed out";
  if (!attempt.suspect_ranks.empty()) {
    summary += fmt::format("; the others were waiting for {}", ranks_text(attempt.suspect_ranks));
  }
  end_with(Ending::kStalled, *first_of(timeouts, true), summary, attempt);
  const Rule& rule = *evidence.rules.find(Stall::kName);
  Finding& finding = attempt.findings.back();
  finding.rule = rule.name;
  finding.severity = rule.severity;
  finding.alerts = rule.enabled && rule.alert;
}

void end_in_crash(const std::vector<const PlacedEvent*>& crashes, Attempt& attempt) {
  const PlacedEvent* cause = first_of(crashes, false);
  if (cause == nullptr) cause = first_of(crashes, true);
  std::vector<const PlacedEvent*> naming;
  std::ranges::copy_if(crashes, std::back_inserter(naming), [](const PlacedEvent* event) {
    return event->tally->latest.named_rank.has_value();
  });
  std::string summary = cause->tally->latest.summary;
  if (const PlacedEvent* first = first_of(naming, true); first != nullptr) {
    // A launcher that started a torchrun on each node numbers nodes; only torchrun knows the rank.
    const auto exact = std::ranges::find_if(
        naming, [](const PlacedEvent* event) { return event->tally->traits.detail; });
    if (exact != naming.end()) first = *exact;
    if (exact != naming.end() || !first->placed->log->tasks_are_nodes) {
      attempt.suspect_ranks = {*first->tally->latest.named_rank};
      summary += fmt::format("; rank {} was reported first", attempt.suspect_ranks.front());
    }
  }
  end_with(Ending::kCrashed, *cause, summary, attempt);
}

}  // namespace

bool find_ending(const AttemptEvidence& evidence, bool watched, Attempt& attempt) {
  if (const auto timeouts = standing(evidence, EventKind::kTimeout); !timeouts.empty()) {
    end_in_timeout(evidence, timeouts, attempt);
    return false;
  }
  const auto crashes = standing(evidence, EventKind::kCrashed);
  const PlacedEvent* crash = first_of(crashes, false);
  const PlacedEvent* cancel = first_of(standing(evidence, EventKind::kCancelled), true);
  const PlacedEvent* fatal = attempt.status == Status::kDiverged
                                 ? first_of(standing(evidence, EventKind::kFatal), true)
                                 : nullptr;
  if (const PlacedEvent* finish = first_of(standing(evidence, EventKind::kFinished), true);
      finish != nullptr && fatal == nullptr) {
    end_with(Ending::kFinished, *finish, "finished", attempt);
    return false;
  }
  // A crash makes the launcher cancel the rest, and a cancellation makes the ranks crash.
  if (cancel != nullptr && fatal == nullptr && (crash == nullptr || came_before(cancel, crash))) {
    end_with(Ending::kCancelled, *cancel, cancel->tally->latest.summary, attempt);
    return false;
  }
  if (fatal != nullptr) {
    attempt.ending = Ending::kCrashed;
  } else if (!crashes.empty()) {
    end_in_crash(crashes, attempt);
  } else if (watched) {
    attempt.ending = Ending::kRunning;
  }
  // A traceback that nothing bears out may leave a job that hangs for ever.
  return fatal == nullptr && crash == nullptr;
}

}  // namespace nanwatch
