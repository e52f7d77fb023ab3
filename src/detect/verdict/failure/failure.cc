#include "detect/verdict/failure/failure.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "detect/verdict/failure/culprits.h"
#include "model/phrases.h"

namespace nanwatch {
namespace {

Cascade cascade_of(const Signs& signs, const Sign& cause, const std::vector<Rank>& culprits) {
  SignList effects = signs.standing;
  std::erase_if(effects, [&](const Sign* sign) {
    const auto& rank = sign->placed().worker.rank;
    return rank && std::ranges::binary_search(culprits, *rank);
  });
  const Victims victims(effects);
  Cascade cascade{.ranks = {victims.ranks.begin(), victims.ranks.end()}};
  std::vector<std::string> parts;
  if (!cascade.ranks.empty() || victims.some_unnamed) {
    const bool waited = std::ranges::any_of(effects, &Sign::is_timeout);
    parts.push_back(fmt::format("{} {}",
                                cascade.ranks.empty() ? "other ranks" : ranks_text(cascade.ranks),
                                waited ? "timed out waiting" : "lost a peer"));
  }
  const auto any = [&](const auto& wanted) { return std::ranges::any_of(effects, wanted); };
  if (!cause.is_exit() &&
      any([](const Sign* sign) { return sign->role() == FailureRole::kExit && sign->firm; }))
    parts.emplace_back("the launcher reported a failed process");
  SignList stops = effects;
  std::erase_if(stops, [](const Sign* sign) {
    return !is_cancellation(sign->kind()) || sign->kind() == FailureKind::kCancelled;
  });
  if (!stops.empty() && !is_cancellation(cause.kind()))
    parts.push_back("the job " + earliest(stops)->said().summary);
  if (signs.own_stop != nullptr) parts.push_back(signs.own_stop->said().summary);
  cascade.summary = fmt::format("{}", fmt::join(parts, "; "));
  return cascade;
}

// A rank that lost a peer says that the job is over, but the peer's own error may be yet to come.
bool proves_the_end(const Sign* sign) {
  if (sign->role() == FailureRole::kCascade || !is_ending(sign->event->tally->kind)) return false;
  return !sign->traits().tentative || sign->traits().raised == Raised::kUncaught;
}

}  // namespace

Failure failure_from(const AttemptEvidence& evidence, const Signs& signs, const Sign& cause) {
  const Occurrence& said = cause.said();
  Failure failure{
      .kind = cause.kind(),
      .cure = cause.detail->sign.cure,
      .confirmed = signs.job_exit != nullptr || std::ranges::any_of(signs.standing, proves_the_end),
      .summary = said.summary.empty() ? "failed" : said.summary,
      .error = said.text,
      .file = std::string(cause.placed().log->path),
      .line = said.point.line,
      .time = said.point.time,
      .traceback = cause.detail->traceback,
      .advice = cause.detail->sign.advice,
      .in_later_launch = signs.of_later_launch};
  find_culprits(evidence, signs, cause, failure);
  failure.cascade = cascade_of(signs, cause, failure.ranks);
  for (const WorkerHistory& history : evidence.logs.histories) {
    const Position& last = history.back().bounds.last.position;
    if (!failure.in_later_launch && probably_before(failure.after, last)) failure.after = last;
  }
  for (const Sign* sign : signs.standing) failure.seen = std::max(failure.seen, sign->detail->seen);
  if (signs.job_exit != nullptr) {
    if (const auto status = signs.job_exit->said().point.value; status >= 0 && status < 256)
      failure.exit_status = static_cast<int>(*status);
  }
  return failure;
}

std::optional<Recurrence> resemblance(const Failure& failure, const Failure& earlier) {
  if (is_cancellation(failure.kind) || is_cancellation(earlier.kind)) return std::nullopt;
  Recurrence recurrence{.same_error = failure.kind == earlier.kind && failure.after.known() &&
                                      failure.after == earlier.after &&
                                      wording_of(failure.error) == wording_of(earlier.error)};
  // A bug or a full disk strikes whichever host it runs on.
  const auto may_be_the_host = [](const Failure& of) { return of.cure != Cure::kNone; };
  const auto host = std::ranges::find_first_of(failure.hosts, earlier.hosts);
  if (host != failure.hosts.end() && may_be_the_host(failure) && may_be_the_host(earlier))
    recurrence.host = *host;
  return recurrence.same_error || !recurrence.host.empty() ? std::optional(recurrence)
                                                           : std::nullopt;
}

std::optional<Recurrence> find_recurrence(const Attempt& attempt,
                                          std::span<const Attempt> earlier) {
  if (!attempt.failure) return std::nullopt;
  for (const Attempt& other : earlier | std::views::reverse) {
    auto recurrence = other.failure ? resemblance(*attempt.failure, *other.failure) : std::nullopt;
    if (!recurrence) continue;
    recurrence->attempt = other.number;
    return recurrence;
  }
  return std::nullopt;
}

}  // namespace nanwatch
