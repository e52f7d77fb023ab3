#include "detect/verdict/incidents.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "detect/rules/failure.h"
#include "detect/rules/stall.h"
#include "model/phrases.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

using Kind = Incident::Kind;
using State = Incident::State;

constexpr std::size_t kClosedKept = 20;
// Trouble that comes back this soon is the same incident.
constexpr auto kReopenWithin = std::chrono::minutes(10);

bool belongs(const Incident& incident, const Verdict& verdict) {
  return std::ranges::binary_search(verdict.latest().segments, incident.anchor);
}

// What the verdict calls for, as incidents without an id.
std::vector<Incident> wanted_by(const Verdict& verdict, bool had_divergence) {
  std::vector<Incident> wanted;
  for (const Finding& finding : verdict.latest().findings) {
    const bool is_onset = verdict.latest().onset && finding.where &&
                          finding.where->line == verdict.latest().onset->line &&
                          finding.where->file == verdict.latest().onset->file &&
                          std::ranges::count(wanted, Kind::kDivergence, &Incident::kind) == 0;
    Incident incident{
        .kind = Kind::kRule,
        .rule = finding.rule,
        .severity = finding.severity,
        .summary = finding.summary,
        .alerts = finding.alerts,
        .anchor = verdict.latest().onset_segment.value_or(verdict.latest().segments.front())};
    if (is_onset && verdict.latest().status == Status::kDiverged) {
      incident.kind = Kind::kDivergence;
      incident.summary = one_line_summary(verdict.latest(), verdict.step_word);
    } else if (finding.rule == Stall::kName) {
      incident.kind = Kind::kStall;
    } else if (finding.rule == "ending" &&
               (finding.alerts || finding.severity != Severity::kInfo)) {
      incident.kind = Kind::kFailure;
      incident.rule = JobFailure::kName;
      incident.summary = failure_summary(*verdict.latest().failure, verdict.step_word);
    } else if (!finding.alerts || (is_onset && had_divergence) ||
               (verdict.latest().status == Status::kDiverged &&
                finding.severity != Severity::kCritical)) {
      continue;  // One incident is one notification; its precursors and effects are part of it.
    }
    wanted.push_back(std::move(incident));
  }
  return wanted;
}

bool same_subject(const Incident& a, const Incident& b) {
  return a.kind == b.kind && (a.kind != Kind::kRule || a.rule == b.rule);
}

// The same for a daemon that was killed before it could save the incident.
std::string id_of(const Incident& incident, const Verdict& verdict, std::int64_t total) {
  const auto& mark = verdict.latest().onset ? std::optional<Citation>(verdict.latest().onset)
                                            : verdict.latest().last_finite;
  const std::string subject = incident.kind == Kind::kRule ? incident.rule : "";
  const std::string seed =
      fmt::format("{}|{}|{}|{}|{}", verdict.run, static_cast<int>(incident.kind), subject, total,
                  incident.kind != Kind::kRule && mark ? mark->position.step.value_or(0) : 0);
  return fmt::format("{:012x}", mixed_in(stable_hash(seed), verdict.latest().number) >> 16);
}

}  // namespace

bool IncidentLog::update(const Verdict& verdict, WallTime now) {
  if (verdict.latest().segments.empty()) return false;
  std::vector<Incident> wanted = wanted_by(verdict, divergence(verdict) != nullptr);
  bool changed = false;
  for (Incident& incident : incidents | std::views::reverse) {
    const bool current = belongs(incident, verdict);
    const auto match = std::ranges::find_if(
        wanted, [&](const Incident& other) { return same_subject(incident, other); });
    const bool may_reopen = incident.state == State::kOpen ||
                            incident.state == State::kSuperseded ||
                            now - incident.closed < kReopenWithin;
    if (current && match != wanted.end() && may_reopen) {
      // A stall's summary counts the seconds, which is no news.
      const bool refined =
          (incident.kind == Kind::kDivergence || incident.kind == Kind::kFailure) &&
          incident.summary != match->summary;
      changed = changed || refined || incident.state != State::kOpen;
      match->id = incident.id;
      match->opened = incident.opened;
      incident = std::move(*match);
      wanted.erase(match);
    } else if (incident.state == State::kOpen && (!current || incident.kind != Kind::kRule)) {
      // A stalled job that is then killed has not recovered.
      const bool over = verdict.latest().ending == Ending::kCancelled ||
                        verdict.latest().ending == Ending::kCrashed;
      if (current && incident.kind == Kind::kStall &&
          (over || verdict.latest().ending == Ending::kUnknown))
        continue;
      if (current && incident.kind == Kind::kFailure && (over || verdict.latest().failure))
        continue;
      incident.state = current ? State::kRecovered : State::kSuperseded;
      incident.closed = now;
      changed = true;
    }
  }
  for (Incident& incident : wanted) {
    incident.id = id_of(incident, verdict, total++);
    incident.opened = now;
    incidents.push_back(std::move(incident));
    changed = true;
  }
  auto surplus =
      std::ranges::count_if(
          incidents, [](const Incident& incident) { return incident.state != State::kOpen; }) -
      static_cast<std::ptrdiff_t>(kClosedKept);
  std::erase_if(incidents, [&](const Incident& incident) {
    return incident.state != State::kOpen && surplus-- > 0;
  });
  return changed;
}

const Incident* IncidentLog::divergence(const Verdict& verdict) const {
  for (const Incident& incident : incidents | std::views::reverse) {
    if (incident.kind == Kind::kDivergence && belongs(incident, verdict)) return &incident;
  }
  return nullptr;
}

}  // namespace nanwatch
