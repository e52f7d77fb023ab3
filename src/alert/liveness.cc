#include "alert/liveness.h"

#include <algorithm>
#include <utility>

namespace nanwatch {
namespace {

bool sorts_after(const std::optional<Position>& one, const std::optional<Position>& other) {
  return one && (!other || sort_key(*one) > sort_key(*other));
}

}  // namespace

Liveness::BadLines Liveness::BadLines::of(const Verdict& verdict) {
  BadLines bad_lines{.confirmed = verdict.latest().confirmed};
  for (const WorkerState& worker : verdict.latest().workers) {
    bad_lines.nonfinite_records += worker.nonfinite_records;
    if (worker.last_bad && sorts_after(*worker.last_bad, bad_lines.last_bad))
      bad_lines.last_bad = *worker.last_bad;
  }
  return bad_lines;
}

bool Liveness::BadLines::worse_than(const BadLines& earlier) const {
  return nonfinite_records > earlier.nonfinite_records || sorts_after(last_bad, earlier.last_bad) ||
         (confirmed && !earlier.confirmed);
}

void Liveness::observe(const RunStatus& run) {
  std::erase_if(seen_, [&](const auto& entry) {
    return std::ranges::count(run.incidents, entry.first, &Incident::id) == 0;
  });
  for (const Incident& incident : run.incidents) {
    const auto [entry, unseen] = seen_.try_emplace(incident.id);
    SeenIncident& seen = entry->second;
    const bool open = incident.state == Incident::State::kOpen;
    const Incident::State before = std::exchange(seen.state, incident.state);
    if (open && (unseen || before == Incident::State::kRecovered)) seen.live = run.fresh;
    // A job can die before its first record, or between two that are far apart.
    const auto& failure = run.verdict->latest().failure;
    if (open && failure && failure->seen &&
        (incident.kind == Incident::Kind::kFailure || incident.kind == Incident::Kind::kStall))
      seen.live = true;
    if (seen.live || incident.kind != Incident::Kind::kDivergence) continue;
    const BadLines now = BadLines::of(*run.verdict);
    if (run.fresh && open && before == Incident::State::kOpen) {
      seen.live = now.worse_than(seen.bad_lines);
    } else {
      seen.bad_lines = now;
    }
  }
}

bool Liveness::live(const Incident& incident) const {
  const auto found = seen_.find(incident.id);
  return found != seen_.end() && found->second.live;
}

}  // namespace nanwatch
