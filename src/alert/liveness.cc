#include "alert/liveness.h"

#include <algorithm>
#include <utility>

namespace nanwatch {

Liveness::Badness Liveness::Badness::of(const Verdict& verdict) {
  Badness badness{.confirmed = verdict.latest().confirmed};
  for (const WorkerState& worker : verdict.latest().workers) {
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
    const auto [entry, unseen] = seen_.try_emplace(incident.id);
    Seen& seen = entry->second;
    const bool open = incident.state == Incident::State::kOpen;
    const Incident::State before = std::exchange(seen.state, incident.state);
    if (open && (unseen || before == Incident::State::kRecovered)) seen.live = run.fresh;
    if (seen.live || incident.kind != Incident::Kind::kDivergence) continue;
    const Badness now = Badness::of(*run.verdict);
    if (run.fresh && open && before == Incident::State::kOpen) {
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
