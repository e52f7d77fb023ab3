#include "detect/spread.h"

namespace nanwatch {

Spread find_spread(const Dossier& dossier, const std::vector<const Dossier::Trouble*>& troubles,
                   const Position& onset) {
  Spread spread{.workers = std::ssize(dossier.workers)};
  std::vector<const Life*> origins;
  std::size_t later = 0;
  std::size_t spared = 0;
  std::size_t unseen = 0;
  for (std::size_t index = 0; index < troubles.size(); ++index) {
    const Dossier::Worker& worker = dossier.workers[index];
    const Dossier::Trouble* trouble = troubles[index];
    if (trouble == nullptr) {
      ++(worker.last() < onset ? unseen : spared);
      continue;
    }
    ++spread.affected_workers;
    if (const auto rank = worker.life->worker().rank) spread.affected_ranks.push_back(*rank);
    if (trouble->stretch.first.position == onset) {
      origins.push_back(worker.life);
    } else {
      ++(trouble->good_before && !(trouble->good_before->position < onset) ? later : unseen);
    }
  }

  const bool reduced = dossier.format != nullptr && dossier.format->loss_is_reduced;
  if (reduced || troubles.size() < 2 || origins.empty() || !onset.known()) return spread;
  if (later > 0) {
    spread.kind = SpreadKind::kStaggered;
  } else if (unseen == 0) {
    spread.kind = spared > 0 ? SpreadKind::kIsolated : SpreadKind::kSimultaneous;
  }
  if (spread.kind != SpreadKind::kStaggered && spread.kind != SpreadKind::kIsolated) return spread;
  for (const Life* life : origins) {
    const WorkerKey& worker = life->worker();
    if (worker.rank) {
      spread.origin_ranks.push_back(*worker.rank);
    } else {
      spread.origin_workers.push_back(worker.label.empty() ? life->pieces.front().log->path
                                                           : worker.label);
    }
  }
  return spread;
}

std::vector<WorkerState> worker_states(const Dossier& dossier,
                                       const std::vector<const Dossier::Trouble*>& troubles) {
  std::vector<WorkerState> states;
  states.reserve(troubles.size());
  for (std::size_t index = 0; index < troubles.size(); ++index) {
    const Life& life = *dossier.workers[index].life;
    const Segment& latest = life.back();
    WorkerState state{.rank = life.worker().rank,
                      .label = life.worker().label,
                      .records = life.records,
                      .first = life.front().first.position,
                      .last = latest.last.position,
                      .loss = latest.loss,
                      .learning_rate = latest.learning_rate,
                      .grad_norm = latest.grad_norm,
                      .loss_scale = latest.loss_scale};
    for (const auto* pieces : {&life.pieces, &life.copies}) {
      for (const Piece& piece : *pieces) {
        if (piece.worker != life.worker()) continue;
        if (state.host.empty()) state.host = piece.segment->host;
        if (pieces == &life.pieces) state.nonfinite_records += piece.segment->nonfinite_records;
        state.last_progress = std::max(state.last_progress, piece.segment->pace.last_progress);
      }
    }
    if (const Dossier::Trouble* trouble = troubles[index]) {
      state.first_bad = trouble->stretch.first.position;
      state.last_bad = trouble->stretch.last;
      state.bad_now = trouble->stretch.track != Stretch::Track::kRecovered;
    }
    states.push_back(std::move(state));
  }
  return states;
}

}  // namespace nanwatch
