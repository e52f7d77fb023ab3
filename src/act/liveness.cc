#include "act/liveness.h"

#include <algorithm>

namespace nanwatch {

Liveness::Badness Liveness::Badness::of(const Verdict& verdict) {
  Badness badness{.confirmed = verdict.confirmed};
  for (const WorkerState& worker : verdict.workers) {
    badness.nonfinite_records += worker.nonfinite_records;
    if (worker.last_bad > badness.last_bad) badness.last_bad = worker.last_bad;
  }
  return badness;
}

bool Liveness::Badness::worse_than(const Badness& earlier) const {
  return nonfinite_records > earlier.nonfinite_records || last_bad > earlier.last_bad ||
         (confirmed && !earlier.confirmed);
}

void Liveness::observe(const RunStatus& run) {
  std::erase_if(seen_, [&](const auto& entry) {
    return std::ranges::count(run.incidents, entry.first, &Incident::id) == 0;
  });
  for (const Incident& incident : run.incidents) {
    Seen& seen = seen_.try_emplace(incident.id, Seen{.live = run.fresh}).first->second;
    if (seen.live || incident.kind != Incident::Kind::kDivergence ||
        incident.state != Incident::State::kOpen) {
      continue;
    }
    const Badness now = Badness::of(*run.verdict);
    if (run.fresh) {
      seen.live = now.worse_than(seen.badness);
    } else {
      seen.badness = now;
    }
  }
}

bool Liveness::live(const Incident& incident) const {
  const auto found = seen_.find(incident.id);
  return found != seen_.end() && found->second.live;
}

}  // namespace nanwatch
