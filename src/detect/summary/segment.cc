#include "detect/summary/segment.h"

#include <algorithm>

namespace nanwatch {

void WorkerIdentity::add(const Worker& worker) {
  if (worker.rank) {
    rank_is_presumed = worker.rank_is_presumed && (!rank || rank_is_presumed);
    rank = worker.rank;
  }
  if (worker.local_or_global) local_or_global = worker.local_or_global;
  if (worker.world) world = worker.world;
  if (host.empty() && !worker.host.empty()) host = worker.host;
}

bool Segment::has_nonfinite_event(std::string_view run_source) const {
  return std::ranges::any_of(events, [&](const EventTally& tally) {
    return is_nonfinite(tally.kind) && tally.applies_to(run_source);
  });
}

}  // namespace nanwatch
