#include "detect/verdict/failure/culprits.h"

#include <algorithm>
#include <map>

namespace nanwatch {
namespace {

// Those that a report lists as missing.
std::set<Rank> reported_missing(const Signs& signs) {
  std::set<Rank> ranks;
  for (const Sign* sign : signs.standing)
    ranks.insert(sign->detail->named_ranks.begin(), sign->detail->named_ranks.end());
  for (const Sign* place : signs.places) {
    if (still_stands(*place->event))
      ranks.insert(place->detail->named_ranks.begin(), place->detail->named_ranks.end());
  }
  return ranks;
}

// A rank that has finished all that it began, while others in its group began more, never arrived.
std::set<Rank> lagging_ranks(const SignList& signs) {
  std::map<std::string_view, std::int64_t> furthest;
  std::set<Rank> waiting;
  for (const Sign* sign : signs) {
    const auto& count = sign->detail->collectives;
    if (!count) continue;
    furthest[count->group] = std::max(furthest[count->group], count->enqueued);
    const auto& rank = sign->placed().worker.rank;
    if (rank && count->enqueued > count->completed) waiting.insert(*rank);
  }
  std::set<Rank> ranks;
  for (const Sign* sign : signs) {
    const auto& count = sign->detail->collectives;
    const auto& rank = sign->placed().worker.rank;
    if (count && rank && !waiting.contains(*rank) && count->enqueued < furthest[count->group])
      ranks.insert(*rank);
  }
  return ranks;
}

// The ranks that time out were waiting. The silent ones are suspects, if they are few enough to
// stand out: usually the launcher kills most ranks before they can say anything.
std::set<Rank> silent_ranks(const AttemptEvidence& evidence, const Signs& signs) {
  std::set<Rank> victims = Victims(signs.standing).ranks;
  // A timeout's own number counts within a process group, so it is used only for want of others.
  const bool by_group = victims.empty();
  std::optional<Rank> world = evidence.world_size;
  Rank at_least = 0;
  for (const Sign* sign : signs.standing) {
    const auto& named = sign->said().named_rank;
    if (named && sign->detail->sign.names_waiter && (by_group || sign->detail->collectives))
      victims.insert(*named);
  }
  for (const Sign* place : signs.places) {
    const Occurrence& said = place->said();
    if (const auto& peers = said.point.value; peers && *peers < kMaxRank)
      world = std::max(world.value_or(0), static_cast<Rank>(*peers) + 1);
    at_least = std::max(at_least, said.named_rank.value_or(-1) + 1);
  }
  if (victims.empty()) return {};
  const Rank size = std::max({world.value_or(0), at_least, *victims.rbegin() + 1});
  const std::int64_t silent = size - std::ssize(victims);
  // Without the size, a gap shows only in what looks like the whole of some nodes, not an excerpt.
  const bool stands_out =
      world ? silent < std::ssize(victims) || size == 2 : silent == 1 && size % 4 == 0;
  std::set<Rank> ranks;
  for (Rank rank = 0; stands_out && rank < size; ++rank) {
    if (!victims.contains(rank)) ranks.insert(rank);
  }
  return ranks;
}

// The global rank that a launcher's report names. Its own number for a task is one only if a task
// is a single process, and task 0 may be the only one and have started the rest.
std::optional<Rank> reported_rank(const AttemptEvidence& evidence, const Signs& signs,
                                  const Sign& report) {
  const auto& rank = report.said().named_rank;
  if (!rank || report.detail->named_local_rank) return rank;
  const bool tasks_are_nodes = report.placed().log->tasks_are_nodes ||
                               std::ranges::any_of(signs.places, [](const Sign* place) {
                                 return place->detail->named_local_rank.has_value();
                               });
  const bool labelled = std::ranges::any_of(evidence.segments, [](const PlacedSegment* placed) {
    return placed->segment->worker.rank_is_presumed;
  });
  return !tasks_are_nodes && (*rank > 0 || labelled) ? rank : std::nullopt;
}

// The launcher's report of the process that printed `cause`, when there is no doubt about which.
const Sign* report_of(const Signs& signs, const Sign& cause) {
  const Victims victims(signs.standing);
  const Sign* found = nullptr;
  for (const Sign* sign : signs.standing) {
    const Occurrence& said = sign->said();
    if (sign->role() != FailureRole::kExit || (!said.named_rank && said.named_host.empty()) ||
        (said.named_rank && victims.ranks.contains(*said.named_rank)) ||
        (victims.some_unnamed && sign->is_explained_by(FailureKind::kNetwork)) ||
        sign->kind() == FailureKind::kCancelled) {
      continue;
    }
    const auto& local = sign->detail->named_local_rank;
    const std::string& label = cause.placed().worker.label;
    if (local && label.find("local rank") != label.npos &&
        !label.ends_with("local rank " + std::to_string(*local)))
      continue;
    if (found == nullptr || (local && !found->detail->named_local_rank)) {
      found = sign;
    } else if (local.has_value() == found->detail->named_local_rank.has_value() &&
               (said.named_rank != found->said().named_rank ||
                said.named_host != found->said().named_host)) {
      return nullptr;
    }
  }
  return found;
}

// A label without its host, which is given apart.
std::string worker_name(const PlacedSegment& printer) {
  std::string label = printer.worker.label;
  const std::string& host = printer.segment->worker.host;
  if (!host.empty() && label.starts_with(host)) label.erase(0, host.size() + 2);
  const bool is_number = !label.empty() && label.find_first_not_of("0123456789") == label.npos;
  return is_number ? "process " + label : label;
}

void add_hosts(const AttemptEvidence& evidence, const Signs& signs, const std::set<Rank>& ranks,
               std::set<std::string>& hosts) {
  std::map<Rank, std::string_view> host_of;
  for (const PlacedSegment* placed : evidence.segments) {
    const std::string& host = placed->segment->worker.host;
    if (placed->worker.rank && !host.empty()) host_of[*placed->worker.rank] = host;
  }
  for (const SignList* list : {&signs.places, &signs.standing}) {
    for (const Sign* sign : *list) {
      const Occurrence& said = sign->said();
      const auto rank = reported_rank(evidence, signs, *sign);
      if (!rank || said.named_host.empty()) continue;
      // A node's ranks are numbered in a row.
      const Rank first = *rank - sign->detail->named_local_rank.value_or(0);
      for (auto each = ranks.lower_bound(first); each != ranks.end() && *each <= *rank; ++each)
        host_of.try_emplace(*each, said.named_host);
    }
  }
  for (const Rank rank : ranks) {
    if (const auto found = host_of.find(rank); found != host_of.end()) hosts.emplace(found->second);
  }
}

}  // namespace

std::vector<Rank> awaited_ranks(const AttemptEvidence& evidence, const Signs& signs) {
  std::set<Rank> ranks = reported_missing(signs);
  if (ranks.empty()) ranks = lagging_ranks(signs.standing);
  if (ranks.empty()) ranks = silent_ranks(evidence, signs);
  return {ranks.begin(), ranks.end()};
}

void find_culprits(const AttemptEvidence& evidence, const Signs& signs, const Sign& cause,
                   Failure& failure) {
  if (is_cancellation(cause.kind()) || cause.role() == FailureRole::kCascade) return;
  std::set<Rank> ranks;
  std::set<std::string> hosts;
  const auto add = [&](const Sign& sign) {
    const Occurrence& said = sign.said();
    const PlacedSegment& printer = sign.placed();
    if (sign.detail->sign.names_waiter) return;
    if (!said.named_host.empty()) hosts.insert(said.named_host);
    if (const auto rank = reported_rank(evidence, signs, sign)) ranks.insert(*rank);
    if (said.named_rank || sign.is_exit() || sign.kind() == FailureKind::kNode) return;
    if (printer.worker.rank) ranks.insert(*printer.worker.rank);
    if (said.named_host.empty() && !printer.worker.label.empty() &&
        !printer.segment->worker.host.empty())
      hosts.insert(printer.segment->worker.host);
  };
  if (cause.kind() == FailureKind::kHang) {
    const std::vector<Rank> awaited = awaited_ranks(evidence, signs);
    ranks.insert(awaited.begin(), awaited.end());
  } else {
    add(cause);
    if (ranks.empty() && cause.is_exit()) ranks = reported_missing(signs);
    // Every rank that met the same error by itself is as much its origin as the first to say so.
    const std::string wording = wording_of(cause.said().text);
    for (const Sign* sign : signs.standing) {
      if (sign->role() != FailureRole::kCause || sign->kind() != cause.kind()) continue;
      if (cause.kind() != FailureKind::kException || wording_of(sign->said().text) == wording)
        add(*sign);
    }
    const bool printed_by_a_worker =
        !cause.is_exit() && !cause.detail->sign.names_waiter && cause.kind() != FailureKind::kNode;
    const Sign* report = ranks.empty() && printed_by_a_worker ? report_of(signs, cause) : nullptr;
    if (report != nullptr && (hosts.empty() || hosts.contains(report->said().named_host)))
      add(*report);
    if (ranks.empty() && printed_by_a_worker) failure.worker = worker_name(cause.placed());
  }
  if (hosts.empty()) add_hosts(evidence, signs, ranks, hosts);
  hosts.erase("localhost");

  failure.ranks.assign(ranks.begin(), ranks.end());
  failure.hosts.assign(hosts.begin(), hosts.end());
}

}  // namespace nanwatch
