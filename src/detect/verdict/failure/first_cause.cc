#include "detect/verdict/failure/first_cause.h"

#include <algorithm>
#include <functional>
#include <map>

namespace nanwatch {
namespace {

// How many lines may lie between an error that could have been caught and what bears it out. Each
// rank's stack dump takes dozens.
constexpr std::int64_t kLinesAfterAnyError = 100;
constexpr std::int64_t kLinesAfterAKnownError = 1000;

SignList those(const SignList& signs, const std::function<bool(const Sign&)>& wanted) {
  SignList found;
  for (const Sign* sign : signs) {
    if (wanted(*sign)) found.push_back(sign);
  }
  return found;
}

bool is_within(std::int64_t lines, const Sign& sign, const Sign& later) {
  return sign.placed().log != later.placed().log || later.line() - sign.last_line() <= lines;
}

// A line that only looks like an exception, with no traceback and no known error in it.
bool is_hearsay(const Sign& sign) { return sign.traits().raised == Raised::kMentioned; }

// With nothing to bear it out, an error counts only if it is what its log ends with.
SignList last_words(const SignList& standing) {
  std::map<const LogView*, std::int64_t> last;
  const SignList errors = those(standing, [](const Sign& sign) {
    return is_ending(sign.event->tally->kind) && sign.traits().raised != Raised::kAside &&
           (sign.role() != FailureRole::kCascade || sign.traits().raised != Raised::kUnknown) &&
           !is_hearsay(sign);
  });
  for (const Sign* sign : errors)
    last[sign->placed().log] = std::max(last[sign->placed().log], sign->last_line());
  return those(errors, [&](const Sign& sign) {
    const LogView* log = sign.placed().log;
    return log->lines - last[log] <= kLinesAfterAnyError;
  });
}

// Without the errors that the job seems to have caught on its way to something else.
SignList believed(const SignList& standing) {
  SignList proofs = those(standing, [](const Sign& sign) { return sign.firm || sign.is_exit(); });
  const bool proven = !proofs.empty();
  if (!proven) proofs = last_words(standing);
  if (proofs.empty()) return {};
  const SignList raised = those(proofs, [](const Sign& sign) {
    return sign.firm && sign.is_error() && sign.role() == FailureRole::kCause;
  });
  // A plain exit code says that there was an error, so the latest ones are it, however far above.
  const Sign* end = earliest(proofs);
  if (!proven || (raised.empty() && end->kind() == FailureKind::kException)) {
    const Sign* proof = end;
    for (const Sign* sign : standing) {
      const bool leads_up =
          sign->role() == FailureRole::kCause && sign->traits().raised == Raised::kTraced &&
          sign->placed().log == proof->placed().log && (!proven || sign->line() < proof->line());
      if (leads_up && (end == proof || sign->line() > end->line())) end = sign;
    }
  }
  const bool only_hearsay = std::ranges::none_of(standing, [](const Sign* sign) {
    return (sign->role() == FailureRole::kCause && sign->is_error() && !is_hearsay(*sign)) ||
           sign->role() == FailureRole::kCascade;
  });
  return those(standing, [&](const Sign& sign) {
    if (sign.firm || sign.is_exit() || sign.role() == FailureRole::kCascade) return true;
    if (sign.kind() != FailureKind::kException)
      return is_within(kLinesAfterAKnownError, sign, *end);
    if (is_hearsay(sign) && !(only_hearsay && end->is_error())) return false;
    if (sign.traits().raised == Raised::kAside && end->kind() != FailureKind::kException)
      return false;
    if (sign.placed().log != end->placed().log && !end->is_error()) return false;
    return raised.empty() && is_within(kLinesAfterAnyError, sign, *end);
  });
}

// Of the launchers' reports, the one that says most about a process that was not a victim.
const Sign* telling_exit(const SignList& signs, const Victims& victims) {
  const auto worth = [&](const Sign* sign) {
    const auto& rank = sign->said().named_rank;
    return std::tuple(sign->role() == FailureRole::kExit, !(rank && victims.ranks.contains(*rank)),
                      sign->kind() == FailureKind::kSignal,
                      !sign->is_explained_by(FailureKind::kNetwork),
                      sign->detail->named_local_rank.has_value() && rank, rank.has_value(),
                      !sign->said().named_host.empty(), sign->said().point.value.has_value());
  };
  const SignList exits = those(signs, &Sign::is_exit);
  if (exits.empty()) return nullptr;
  const auto best = worth(std::ranges::max(exits, {}, worth));
  return earliest(those(exits, [&](const Sign& sign) { return worth(&sign) == best; }));
}

// Whether the process that `exit` reports may only have lost a peer.
bool may_be_victim(const Sign& exit, const Victims& victims) {
  const auto& rank = exit.said().named_rank;
  if (rank && victims.ranks.contains(*rank)) return true;
  return exit.is_explained_by(FailureKind::kNetwork) && (!rank || victims.some_unnamed);
}

const Sign* first_of_roles(const SignList& signs, const SignList& overtaken) {
  const auto in_role = [&](FailureRole role) {
    return those(signs, [&](const Sign& sign) { return sign.role() == role; });
  };
  const Victims victims(signs);
  const Sign* exit = telling_exit(signs, victims);
  const Sign* cause = earliest(in_role(FailureRole::kCause));
  if (cause != nullptr && cause->is_error()) return cause;
  const Sign* wrapper = earliest(those(in_role(FailureRole::kWrapper), [](const Sign& sign) {
    return sign.firm || sign.traits().raised >= Raised::kTraced;
  }));
  const bool killed = exit != nullptr && exit->kind() == FailureKind::kSignal &&
                      exit->role() == FailureRole::kExit && !may_be_victim(*exit, victims);
  if (cause != nullptr) {
    // A crash makes the launcher cancel the rest, and a cancellation makes the ranks crash.
    const auto came_first = [&](const Sign* sign) {
      return sign != nullptr && sign->role() != FailureRole::kJobExit &&
             written_before(*sign->event, *cause->event).value_or(false);
    };
    const bool crashed =
        came_first(wrapper) ||
        (came_first(earliest(those(signs, &Sign::is_exit))) && (killed || !cause->is_timeout()));
    if (!crashed) return cause;
    if (const Sign* error = earliest(those(in_role(FailureRole::kCause), &Sign::is_error)))
      return error;
  }
  if (killed) return exit;
  if (const Sign* error = earliest(overtaken)) return error;
  if (wrapper != nullptr) return wrapper;
  const Sign* cascade = earliest(in_role(FailureRole::kCascade));
  if (exit != nullptr && (cascade == nullptr || !may_be_victim(*exit, victims))) return exit;
  return cascade != nullptr ? cascade : earliest(signs);
}

}  // namespace

Victims::Victims(const SignList& signs) {
  for (const Sign* sign : signs) {
    const bool waited = sign->is_timeout() && sign->detail->named_ranks.empty();
    if (!waited && sign->role() != FailureRole::kCascade) continue;
    if (const auto& rank = sign->placed().worker.rank) {
      ranks.insert(*rank);
    } else if (waited || sign->traits().raised != Raised::kUnknown) {
      some_unnamed = true;
    }
  }
}

const Sign* first_cause(const SignList& standing, const SignList& overtaken) {
  const SignList signs = believed(standing);
  if (signs.empty()) return nullptr;
  const Sign* cause = first_of_roles(signs, overtaken);
  // Each turn leaves out a name, so this ends even where two messages explain each other.
  std::set<std::string_view> passed;
  while (true) {
    passed.insert(cause->event->tally->name);
    const Sign* better = earliest(those(signs, [&](const Sign& sign) {
      const bool can_explain =
          sign.role() == FailureRole::kCause ||
          (sign.role() == FailureRole::kExit && sign.kind() == FailureKind::kSignal &&
           !cause->is_exit() && !sign.is_explained_by(FailureKind::kNetwork));
      return can_explain && cause->is_explained_by(sign.kind()) &&
             !passed.contains(sign.event->tally->name);
    }));
    if (better == nullptr) return cause;
    cause = better;
  }
}

}  // namespace nanwatch
