#include "serve/unquoted.h"

namespace nanwatch {
namespace {

constexpr std::string_view kWithheld = "(not shown to other users)";

void withhold(std::string& text) {
  if (!text.empty()) text = kWithheld;
}

void withhold(std::vector<std::string>& lines) {
  if (!lines.empty()) lines = {std::string(kWithheld)};
}

void withhold(Attempt& attempt) {
  if (attempt.onset) withhold(attempt.onset->text);
  if (attempt.last_finite) withhold(attempt.last_finite->text);
  if (attempt.origin) attempt.origin->samples.clear();
  if (attempt.failure) {
    withhold(attempt.failure->error);
    withhold(attempt.failure->traceback);
  }
  for (StackGroup& group : attempt.stacks) withhold(group.frames);
  for (Finding& finding : attempt.findings) {
    withhold(finding.summary);
    if (finding.where) withhold(finding.where->text);
  }
}

}  // namespace

RunStatus without_quotes(RunStatus run) {
  Verdict verdict = *run.verdict;
  withhold(verdict.unrecognised_example);
  for (Attempt& attempt : verdict.attempts) withhold(attempt);
  run.verdict = std::make_shared<const Verdict>(std::move(verdict));
  for (Incident& incident : run.incidents) withhold(incident.summary);
  run.job = {};
  return run;
}

}  // namespace nanwatch
