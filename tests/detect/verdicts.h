#pragma once

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include "support/logs.h"
#include "support/replay.h"
#include "support/temp_dir.h"

namespace nanwatch {

using Files = std::vector<std::pair<std::string, std::string>>;

inline std::shared_ptr<const ParsersAndRules> parsers_and_rules_with(std::string_view rules) {
  const TempDir dir;
  return std::make_shared<const ParsersAndRules>(
      ParsersAndRules::Options{.rules_file = dir.write("rules.toml", rules)});
}

inline Verdict verdict_on(const Files& files) {
  Replay replay;
  for (const auto& [path, text] : files) replay.feed(path, text);
  return replay.finish();
}

inline Verdict verdict_of(std::string_view log, std::string_view rules = {}) {
  return Replay(rules.empty() ? default_parsers_and_rules() : parsers_and_rules_with(rules))
      .feed("a.log", log)
      .finish();
}

// "diverged at 7 after 6, by value, confirmed, may stop"
inline std::string gist(const Attempt& attempt) {
  std::string text(name_of(attempt.status));
  if (!attempt.onset) return text;
  const auto step = [](const auto& cited) {
    return cited && cited->position.step ? std::to_string(*cited->position.step) : "?";
  };
  return fmt::format("{} at {} after {}, by {}{}{}", text, step(attempt.onset),
                     step(attempt.last_finite), name_of(attempt.onset->evidence),
                     attempt.confirmed ? ", confirmed" : "", attempt.may_stop ? ", may stop" : "");
}

// "staggered from [2] to [0, 1, 2]"
inline std::string spread_of(const Attempt& attempt) {
  return fmt::format("{} from {} to {}", name_of(attempt.spread.kind), attempt.spread.origin_ranks,
                     attempt.spread.affected_ranks);
}

// "critical nan_onset, warning loss_spike before"
inline std::string alarms_of(const Attempt& attempt) {
  std::vector<std::string> alarms;
  for (const Finding& finding : attempt.findings) {
    if (finding.severity == Severity::kInfo) continue;
    alarms.push_back(fmt::format("{} {}{}", name_of(finding.severity), finding.rule,
                                 finding.precursor ? " before" : ""));
  }
  return fmt::to_string(fmt::join(alarms, ", "));
}

inline std::string gist(const Verdict& verdict) { return gist(verdict.latest()); }
inline std::string spread_of(const Verdict& verdict) { return spread_of(verdict.latest()); }
inline std::string alarms_of(const Verdict& verdict) { return alarms_of(verdict.latest()); }

}  // namespace nanwatch
