#pragma once

#include <algorithm>
#include <string>

#include "detect/verdict/incidents.h"

// What a daemon saw that the logs do not hold.
namespace nanwatch {

[[nodiscard]] inline std::string incidents_key(const std::string& run) {
  return "incidents/" + run;
}

// Silence leaves no line, so a verdict made without a clock learns of it from the incident.
inline void recall_stall(const IncidentLog& log, Verdict& verdict) {
  for (const Incident& incident : log.incidents) {
    if (incident.kind != Incident::Kind::kStall || incident.state != Incident::State::kOpen ||
        verdict.latest().ending == Ending::kStalled ||
        !std::ranges::binary_search(verdict.latest().segments, incident.anchor)) {
      continue;
    }
    verdict.latest().ending = Ending::kStalled;
    verdict.latest().findings.insert(
        verdict.latest().findings.begin() + (verdict.latest().onset ? 1 : 0),
        {.rule = incident.rule,
         .severity = incident.severity,
         .summary = incident.summary,
         .alerts = incident.alerts});
  }
}

}  // namespace nanwatch
