#include "daemon/unlogged_trouble.h"

#include "detect/rules/nan_onset.h"
#include "detect/rules/stall.h"

namespace nanwatch {
namespace {

constexpr const char* kWeightsRule = "nan_weights";

Finding finding_of(const FolderSurvey::Save& save, Severity severity) {
  return {.rule = kWeightsRule,
          .severity = severity,
          .summary = "a new checkpoint's weights are not finite: " + save.damage,
          .where = Citation{.file = save.path, .position = save.position}};
}

}  // namespace

void add_ruin(const FolderSurvey::Ruin& ruin, const Rules& rules, Verdict& verdict) {
  const Rule& rule = *rules.find(NanOnset::kName);
  if (!rule.critical()) return;
  Attempt& attempt = verdict.latest();
  attempt.confirmed = attempt.main_loss_is_nonfinite = true;
  attempt.may_stop = attempt.may_stop || rule.stop;
  attempt.wants_scan = attempt.wants_scan || rule.scan;
  if (attempt.status == Status::kDiverged) return;

  Finding finding = finding_of(ruin.first, Severity::kCritical);
  finding.alerts = rule.alert;
  attempt.status = Status::kDiverged;
  attempt.onset = Onset{*finding.where, Evidence::kWeights, ruin.first.damage};
  attempt.onset_segment = attempt.segments.back();
  attempt.onset_span.reset();
  attempt.spread = {};
  attempt.findings.insert(attempt.findings.begin(), std::move(finding));
  verdict.remarks.clear();
  verdict.next_step = "resume from the last good checkpoint, and log the loss more often.";
  if (!ruin.sound) return;
  // With no bad record, the sound save is the last that is known of good training.
  attempt.safe_global_step = std::max(attempt.safe_global_step, ruin.sound->position.step);
  if (!attempt.last_finite)
    attempt.last_finite = Citation{.file = ruin.sound->path, .position = ruin.sound->position};
}

void warn_of_ruin(const FolderSurvey::Ruin& ruin, Attempt& attempt) {
  Finding finding = finding_of(ruin.last, Severity::kWarning);
  finding.summary = fmt::format("{} has weights that are not finite ({}), yet the loss is finite",
                                ruin.last.path, ruin.last.damage);
  finding.alerts = true;
  attempt.findings.push_back(std::move(finding));
}

void add_silence(Duration silence, const Rules& rules, Attempt& attempt) {
  const Rule& rule = *rules.find(Stall::kName);
  if (attempt.ending == Ending::kStalled) return;
  attempt.ending = Ending::kStalled;
  attempt.findings.push_back(
      {.rule = rule.name,
       .severity = rule.severity,
       .summary =
           fmt::format("stalled: nothing printed or written for {}{}", duration_text(silence),
                       attempt.records == 0 ? ", before any training record" : ""),
       .alerts = rule.alert});
}

}  // namespace nanwatch
