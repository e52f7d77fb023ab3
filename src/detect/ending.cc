#include "detect/ending.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "detect/stall.h"
#include "model/phrases.h"

namespace nanwatch {
namespace {

using Said = Dossier::Said;

// A job prints a little more while it is being killed.
constexpr std::int64_t kRecordsAfterAnEnding = 2;

bool stands(const Said& said) {
  return said.good_after.value_or(0) <= (said.note->tentative ? 0 : kRecordsAfterAnEnding) &&
         !(said.note->tentative && said.note->latest.after < said.piece->segment->last.position);
}

bool said_before(const Said* a, const Said* b) {
  const Mark& first = a->note->latest.mark;
  const Mark& second = b->note->latest.mark;
  if (a->piece->log == b->piece->log) return first.line < second.line;
  if (comparable(first.time, second.time)) return first.time < second.time;
  return a->piece->log_order < b->piece->log_order;
}

std::vector<const Said*> standing(const Dossier& dossier, MessageKind kind) {
  std::vector<const Said*> found;
  for (const Said& said : dossier.notes) {
    if (said.note->kind == kind && stands(said)) found.push_back(&said);
  }
  return found;
}

const Said* first_of(const std::vector<const Said*>& all, bool tentative_too) {
  const Said* first = nullptr;
  for (const Said* said : all) {
    if (said->note->tentative && !tentative_too) continue;
    if (first == nullptr || said_before(said, first)) first = said;
  }
  return first;
}

// The ranks that time out were waiting. The silent ones are suspects, if they are few enough to
// stand out: usually the launcher kills most ranks before they can say anything.
std::vector<Rank> silent_ranks(const Dossier& dossier, const std::vector<const Said*>& timeouts) {
  std::set<Rank> victims;
  for (const Said* said : timeouts) {
    if (said->piece->worker.rank) victims.insert(*said->piece->worker.rank);
  }
  // When one of them gives up first, those that were waiting with it lose their connection instead.
  for (const Said& said : dossier.notes) {
    if (said.note->name == "peer_lost" && said.piece->worker.rank)
      victims.insert(*said.piece->worker.rank);
  }
  std::vector<Rank> silent;
  for (Rank rank = 0; rank < dossier.world_size.value_or(0) && silent.size() <= victims.size();
       ++rank) {
    if (!victims.contains(rank)) silent.push_back(rank);
  }
  return silent.size() <= victims.size() ? silent : std::vector<Rank>();
}

void end_with(Ending ending, const Said& said, std::string summary, Attempt& attempt) {
  const Remark& remark = said.note->latest;
  attempt.ending = ending;
  attempt.findings.push_back(
      {.rule = "ending",
       .summary = summary.empty() ? std::string(name_of(ending)) : std::move(summary),
       .where = said.piece->cite(remark.mark, remark.text),
       .after = remark.after});
}

void end_in_timeout(const Dossier& dossier, const std::vector<const Said*>& timeouts,
                    Attempt& attempt) {
  attempt.suspect_ranks = silent_ranks(dossier, timeouts);
  std::string summary = "stalled: a collective operation timed out";
  if (!attempt.suspect_ranks.empty()) {
    summary += fmt::format("; the others were waiting for {}", ranks_text(attempt.suspect_ranks));
  }
  end_with(Ending::kStalled, *first_of(timeouts, true), summary, attempt);
  const Rule& rule = dossier.rules[RuleId::kStall];
  Finding& finding = attempt.findings.back();
  finding.rule = rule.name;
  finding.severity = rule.severity;
  finding.alerts = rule.enabled && rule.alert;
}

void end_in_crash(const std::vector<const Said*>& crashes, Attempt& attempt) {
  const Said* cause = first_of(crashes, false);
  if (cause == nullptr) cause = first_of(crashes, true);
  std::vector<const Said*> naming;
  std::ranges::copy_if(crashes, std::back_inserter(naming),
                       [](const Said* said) { return said->note->latest.named_rank.has_value(); });
  std::string summary = cause->note->latest.summary;
  if (const Said* first = first_of(naming, true); first != nullptr) {
    // A launcher that started a torchrun on each node numbers nodes; only torchrun knows the rank.
    const auto exact =
        std::ranges::find_if(naming, [](const Said* said) { return said->note->follows; });
    if (exact != naming.end()) first = *exact;
    if (exact != naming.end() || !first->piece->log->tasks_are_nodes) {
      attempt.suspect_ranks = {*first->note->latest.named_rank};
      summary += fmt::format("; rank {} was reported first", attempt.suspect_ranks.front());
    }
  }
  end_with(Ending::kCrashed, *cause, summary, attempt);
}

}  // namespace

void find_ending(const Dossier& dossier, std::optional<WallTime> now, Attempt& attempt) {
  if (const auto timeouts = standing(dossier, MessageKind::kTimeout); !timeouts.empty()) {
    return end_in_timeout(dossier, timeouts, attempt);
  }
  const auto crashes = standing(dossier, MessageKind::kCrashed);
  const Said* crash = first_of(crashes, false);
  const Said* cancel = first_of(standing(dossier, MessageKind::kCancelled), true);
  const Said* fatal = attempt.status == Status::kDiverged
                          ? first_of(standing(dossier, MessageKind::kFatal), true)
                          : nullptr;
  if (const Said* finish = first_of(standing(dossier, MessageKind::kFinished), true);
      finish != nullptr && fatal == nullptr) {
    return end_with(Ending::kFinished, *finish, "finished", attempt);
  }
  // A crash makes the launcher cancel the rest, and a cancellation makes the ranks crash.
  if (cancel != nullptr && fatal == nullptr && (crash == nullptr || said_before(cancel, crash))) {
    return end_with(Ending::kCancelled, *cancel, cancel->note->latest.summary, attempt);
  }
  if (fatal != nullptr) {
    attempt.ending = Ending::kCrashed;
  } else if (!crashes.empty()) {
    end_in_crash(crashes, attempt);
  } else if (now) {
    attempt.ending = Ending::kRunning;
  }
  // A traceback that nothing bears out may leave a job that hangs for ever.
  if (now && fatal == nullptr && crash == nullptr) find_stall(dossier, *now, attempt);
}

}  // namespace nanwatch
