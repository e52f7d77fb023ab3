#include "detect/verdict/last_finite.h"

namespace nanwatch {

std::optional<Citation> last_finite_before(const Position& onset, const AttemptEvidence& evidence,
                                           const EpisodeByWorker& episodes,
                                           std::optional<Citation> best) {
  if (best && onset.step && is_at_or_before(onset, best->position)) best.reset();
  const auto improves = [&](const Position& position) {
    return probably_before(position, onset) && (!best || probably_before(best->position, position));
  };
  for (std::size_t index = 0; index < episodes.size(); ++index) {
    const PlacedSegment* good = evidence.workers[index].last_good;
    if (episodes[index] != nullptr && episodes[index]->good_before) {
      if (improves(episodes[index]->good_before->position)) best = episodes[index]->good_before;
    } else if (good != nullptr && improves(good->bounds().last_good->position)) {
      best = good->cite(*good->bounds().last_good);
    }
  }
  // A worker that has gone past the onset remembers its earlier records only by position.
  for (const WorkerEvidence& worker : evidence.workers) {
    const PlacedEpisode* bad = worker.open_on("");
    if (worker.recovered || (bad != nullptr && probably_before(bad->episode.first.position, onset)))
      continue;
    for (const PlacedSegment& placed : worker.history->segments) {
      const auto position = placed.segment->fingerprint.last_before(onset);
      if (position && placed.segment->counts.good > 0 && improves(*position))
        best = placed.cite({.position = *position});
    }
  }
  return best;
}

}  // namespace nanwatch
