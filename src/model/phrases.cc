#include "model/phrases.h"

#include <fmt/ranges.h>

#include "util/text.h"

namespace nanwatch {
namespace {

std::string origin_text(const Spread& spread) {
  if (!spread.origin_ranks.empty()) return ranks_text(spread.origin_ranks);
  if (spread.origin_workers.size() > 4) return counted(std::ssize(spread.origin_workers), "worker");
  return fmt::format("{}", fmt::join(spread.origin_workers, "; "));
}

}  // namespace

std::string ranks_text(const std::vector<Rank>& sorted) {
  constexpr std::size_t kMostRanges = 8;
  std::vector<std::string> ranges;
  std::size_t at = 0;
  while (at < sorted.size() && ranges.size() < kMostRanges) {
    const Rank first = sorted[at];
    while (at + 1 < sorted.size() && sorted[at + 1] == sorted[at] + 1) ++at;
    const Rank last = sorted[at++];
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::format("rank{} {}{}", sorted.size() == 1 ? "" : "s", fmt::join(ranges, ", "),
                     at < sorted.size() ? fmt::format(" and {} more", sorted.size() - at) : "");
}

std::string onset_detail(const Onset& onset) {
  return onset.values.empty() ? fmt::format("\"{}\"", shortened(onset.text, 110)) : onset.values;
}

std::string spread_text(const Attempt& attempt, std::string_view step_word) {
  if (const auto& exact = attempt.origin) {
    return fmt::format("it began at {}{}",
                       exact->position.step ? position_text(exact->position, step_word)
                                            : fmt::format("update {} of the launch", exact->update),
                       exact->rank ? " on " + ranks_text(exact->ranks) : "");
  }
  const Spread& spread = attempt.spread;
  const std::string origin = origin_text(spread);
  const std::string host = attempt.onset->host.empty() ? "" : " on " + attempt.onset->host;
  const std::string named =
      origin.empty() ? "" : fmt::format("; the trainer names {}{}", origin, host);
  switch (spread.kind) {
    case SpreadKind::kSimultaneous: {
      const bool all =
          spread.all_read && (!attempt.world_size || *attempt.world_size <= spread.workers);
      std::string text = fmt::format("all {}{} at the same logged {}", spread.workers,
                                     all               ? ""
                                     : spread.all_read ? " that print"
                                                       : " that were read",
                                     step_word);
      if (!named.empty()) return text + named;
      if (attempt.log_interval.value_or(1) == 1) return text;
      return text + fmt::format("; logging every {} hides which was first", *attempt.log_interval);
    }
    case SpreadKind::kStaggered: {
      const auto origins = std::ssize(spread.origin_ranks) + std::ssize(spread.origin_workers);
      return fmt::format("{}{} first, then {}", origin, host,
                         counted(spread.affected_workers - origins, "other"));
    }
    case SpreadKind::kIsolated:
      if (!spread.all_read)
        return fmt::format("only {}{} of those that were read; some were not", origin, host);
      return fmt::format("only {}{}; the others stayed finite", origin, host);
    case SpreadKind::kUnknown:
      break;
  }
  if (!origin.empty()) return named.substr(2);
  if (spread.workers <= 1) return "";
  if (spread.affected_workers == 0) return "the log does not say which";
  if (spread.affected_workers == spread.workers) {
    return fmt::format("all {}; the log cannot show which was first", spread.workers);
  }
  return fmt::format("{} of {} so far; the others have not logged that {}", spread.affected_workers,
                     spread.workers, step_word);
}

std::string failure_text(const Failure& failure) {
  constexpr std::size_t kMostHosts = 3;
  const std::string hosts = failure.hosts.size() > kMostHosts
                                ? counted(std::ssize(failure.hosts), "host")
                                : fmt::format("{}", fmt::join(failure.hosts, ", "));
  const std::string who = failure.ranks.empty() ? failure.worker : ranks_text(failure.ranks);
  const std::string place = who.empty() || hosts.empty() ? who + hosts : who + " on " + hosts;
  if (failure.kind == FailureKind::kHang) {
    return failure.summary + (place.empty() ? "; cannot tell which rank the others were waiting for"
                                            : "; the others were waiting for " + place);
  }
  if (is_cancellation(failure.kind)) return "the job " + failure.summary;
  if (failure.kind == FailureKind::kNode)
    return (hosts.empty() ? "a node " : hosts + " ") + failure.summary;
  if (!who.empty()) return place + " " + failure.summary;
  return (hosts.empty() ? "the job " : "a process on " + hosts + " ") + failure.summary;
}

std::string failure_summary(const Failure& failure, std::string_view step_word) {
  constexpr std::size_t kMostErrorBytes = 200;
  const std::string_view word = failure.kind == FailureKind::kHang ? "stalled"
                                : is_cancellation(failure.kind)    ? "cancelled"
                                                                   : "crashed";
  const std::string when = failure.after.known()
                               ? "after " + position_text(failure.after, step_word)
                               : "before any training record";
  const bool quotes = failure.kind != FailureKind::kHang && !is_cancellation(failure.kind);
  return fmt::format("{} {}: {}{}", word, when, failure_text(failure),
                     quotes ? ": " + shortened(failure.error, kMostErrorBytes) : "");
}

std::string one_line_summary(const Attempt& attempt, std::string_view step_word) {
  const std::string last = attempt.last_finite && attempt.last_finite->position.known()
                               ? position_text(attempt.last_finite->position, step_word)
                               : "";
  if (attempt.status != Status::kDiverged && attempt.failure &&
      attempt.failure->kind != FailureKind::kHang)
    return failure_summary(*attempt.failure, step_word);
  if (attempt.status != Status::kDiverged && attempt.ending == Ending::kStalled) {
    const auto& suspects = attempt.suspect_ranks;
    return fmt::format("stalled{}{}", last.empty() || attempt.onset ? "" : " after " + last,
                       suspects.empty() ? "" : "; suspect " + ranks_text(suspects));
  }
  if (!attempt.onset) {
    if (attempt.status == Status::kUnknown) return "no training line recognised yet";
    return last.empty() ? "healthy" : "healthy up to " + last;
  }
  const Onset& onset = *attempt.onset;
  const std::string place =
      onset.position.known()
          ? " at " + position_text(onset.position, step_word)
          : (last.empty() || attempt.status != Status::kDiverged ? "" : " after " + last);
  const std::string spread = spread_text(attempt, step_word);
  return fmt::format("{}{}: {}{}",
                     attempt.status == Status::kDiverged ? "diverged" : "recovered from trouble",
                     place, onset_detail(onset), spread.empty() ? "" : "; " + spread);
}

}  // namespace nanwatch
