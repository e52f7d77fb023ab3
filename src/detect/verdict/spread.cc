#include "detect/verdict/spread.h"

#include <algorithm>

namespace nanwatch {

Spread find_spread(const AttemptEvidence& evidence, const EpisodeByWorker& episodes,
                   const Position& onset) {
  Spread spread{.workers = std::ssize(evidence.workers), .all_read = evidence.all_read};
  std::vector<const WorkerHistory*> origins;
  std::vector<const WorkerHistory*> echoes;  // Bad at the onset, but only in an all-reduced value.
  std::size_t later = 0;
  std::size_t spared = 0;
  std::size_t unseen = 0;
  for (std::size_t index = 0; index < episodes.size(); ++index) {
    const WorkerEvidence& worker = evidence.workers[index];
    const PlacedEpisode* own = episodes[index];
    if (own == nullptr) {
      ++(probably_before(worker.last(), onset) ? unseen : spared);
      continue;
    }
    ++spread.affected_workers;
    if (const auto rank = worker.history->worker().rank) spread.affected_ranks.push_back(*rank);
    if (compare(own->episode.first.position, onset) == Order::kSame) {
      (evidence.first_rule(own->episode).nature.on_every_rank ? echoes : origins)
          .push_back(worker.history);
    } else {
      ++(own->good_before && !probably_before(own->good_before->position, onset) ? later : unseen);
    }
  }
  if (origins.empty()) origins.swap(echoes);
  later += echoes.size();

  const bool reduced = evidence.source != nullptr && evidence.source->loss_is_reduced;
  if (reduced || episodes.size() < 2 || origins.empty()) return spread;
  if (later > 0) {
    spread.kind = SpreadKind::kStaggered;
  } else if (unseen == 0) {
    spread.kind = spared > 0 ? SpreadKind::kIsolated : SpreadKind::kSimultaneous;
  }
  if (spread.kind != SpreadKind::kStaggered && spread.kind != SpreadKind::kIsolated) return spread;
  for (const WorkerHistory* history : origins) {
    const WorkerKey& worker = history->worker();
    if (worker.rank) {
      spread.origin_ranks.push_back(*worker.rank);
    } else {
      spread.origin_workers.emplace_back(worker.label.empty() ? history->segments.front().log->path
                                                              : worker.label);
    }
  }
  return spread;
}

std::vector<std::string> name_culprits(const std::vector<const PlacedEvent*>& events,
                                       Spread& spread) {
  std::vector<const Occurrence*> naming;
  for (const PlacedEvent* event : events) {
    if (event->tally->latest.named_rank) naming.push_back(&event->tally->latest);
  }
  if (naming.empty()) return {};
  // Later steps' events come from ranks that the first one infected.
  const auto step_of = [](const Occurrence* occurrence) {
    return occurrence->point.position.step.value_or(INT64_MAX);
  };
  const std::int64_t first_step = step_of(*std::ranges::min_element(naming, {}, step_of));
  spread.origin_ranks.clear();
  spread.origin_workers.clear();
  std::vector<std::string> hosts;
  for (const Occurrence* occurrence : naming) {
    spread.affected_ranks.push_back(*occurrence->named_rank);
    if (step_of(occurrence) != first_step) continue;
    spread.origin_ranks.push_back(*occurrence->named_rank);
    if (!occurrence->named_host.empty()) hosts.push_back(occurrence->named_host);
  }
  for (std::vector<Rank>* ranks : {&spread.origin_ranks, &spread.affected_ranks}) {
    std::ranges::sort(*ranks);
    ranks->erase(std::ranges::unique(*ranks).begin(), ranks->end());
  }
  return hosts;
}

std::vector<WorkerState> worker_states(const AttemptEvidence& evidence,
                                       const EpisodeByWorker& episodes) {
  std::vector<WorkerState> states;
  states.reserve(episodes.size());
  for (std::size_t index = 0; index < episodes.size(); ++index) {
    const WorkerHistory& history = *evidence.workers[index].history;
    const Levels& latest = history.back().levels;
    WorkerState state{.rank = history.worker().rank,
                      .label = history.worker().label,
                      .records = history.records,
                      .first = history.front().bounds.first.position,
                      .last = history.back().bounds.last.position,
                      .loss = latest.loss,
                      .learning_rate = latest.learning_rate,
                      .grad_norm = latest.grad_norm,
                      .loss_scale = latest.loss_scale};
    for (const auto* list : {&history.segments, &history.copies}) {
      for (const PlacedSegment& placed : *list) {
        if (placed.worker != history.worker()) continue;
        if (state.host.empty()) state.host = placed.segment->worker.host;
        if (list == &history.segments) state.nonfinite_records += placed.segment->counts.nonfinite;
        state.last_progress = std::max(state.last_progress, placed.segment->pace.last_progress);
      }
    }
    if (const PlacedEpisode* own = episodes[index]) {
      state.first_bad = own->episode.first.position;
      state.last_bad = own->episode.last;
      state.bad_now = !own->episode.ended_at;
    }
    states.push_back(std::move(state));
  }
  return states;
}

}  // namespace nanwatch
