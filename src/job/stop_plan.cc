#include "job/stop_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "model/phrases.h"
#include "util/text.h"

namespace nanwatch {
namespace {

std::string reason_in_trouble(const Verdict& verdict, Incident::Kind trouble) {
  const Attempt& attempt = verdict.latest();
  const bool diverged = trouble == Incident::Kind::kDivergence;
  if (diverged && attempt.repeat && attempt.repeat->same_step)
    return fmt::format("attempt {} died at the same {}", attempt.repeat->attempt,
                       verdict.step_word);
  if (diverged || !attempt.failure) return "";
  const Failure& failure = *attempt.failure;
  if (is_cancellation(failure.kind)) return failure_text(failure);
  if (failure.cure != Cure::kNone) return "";
  return fmt::format("a restart would not cure it: {}{}", failure_text(failure),
                     failure.error.empty() ? "" : ": " + shortened(failure.error, 200));
}

std::string reason_in_checkpoints(const Verdict& verdict) {
  const ResumeAdvice& advice = verdict.resume;
  if (advice.state == ResumeAdvice::State::kScanning)
    return "the checkpoint scan did not finish within --stop-wait";
  if (advice.state == ResumeAdvice::State::kNotScanned) return "no checkpoint was scanned";
  // A job that died before its first save loses nothing by starting afresh.
  const bool never_saved =
      advice.found == 0 && advice.problem.empty() && verdict.latest().status != Status::kDiverged &&
      std::ranges::all_of(verdict.attempts,
                          [](const Attempt& attempt) { return attempt.saves.empty(); });
  return advice.resume_from || never_saved ? "" : "there is no usable checkpoint to resume from";
}

}  // namespace

Requeued Requeued::of(const RunStatus& run, int restarts) {
  Requeued requeued{.restarts = restarts};
  if (run.job.verdict && run.job.verdict->latest().last_finite)
    requeued.reached = run.job.verdict->latest().last_finite->position;
  const ResumeAdvice& advice = run.verdict->resume;
  if (!advice.resume_from) return requeued;
  // By name and place, since it may be offered under its own path once and a kept one next.
  requeued.checkpoint =
      std::filesystem::path(advice.kept_from.value_or(*advice.resume_from)).filename();
  for (const ResumeAdvice::ScannedCheckpoint& scanned : advice.checkpoints) {
    if (scanned.path != advice.resume_from && scanned.path != advice.kept_from) continue;
    requeued.checkpoint +=
        fmt::format(" {} {}", scanned.epoch.value_or(-1), scanned.step.value_or(-1));
    break;
  }
  return requeued;
}

std::string Requeued::text() const {
  return fmt::format("{} {} {} {}", restarts, reached.epoch.value_or(-1), reached.step.value_or(-1),
                     checkpoint);
}

std::optional<Requeued> Requeued::parse(const std::string& text) {
  std::istringstream words(text);
  Requeued requeued;
  double epoch = 0;
  std::int64_t step = 0;
  if (!(words >> requeued.restarts >> epoch >> step)) return std::nullopt;
  if (epoch >= 0) requeued.reached.epoch = epoch;
  if (step >= 0) requeued.reached.step = step;
  std::getline(words.ignore(), requeued.checkpoint, '\0');
  return requeued;
}

std::string reason_not_to_requeue(const RunStatus& run, Incident::Kind trouble, int restarts,
                                  int max_requeues, const std::optional<Requeued>& before) {
  if (std::string reason = reason_in_trouble(*run.verdict, trouble); !reason.empty()) return reason;
  if (restarts >= max_requeues) {
    return fmt::format("it has had {} and --max-requeues is {}", counted(restarts, "restart"),
                       max_requeues);
  }
  if (std::string reason = reason_in_checkpoints(*run.verdict); !reason.empty()) return reason;
  const Requeued now = Requeued::of(run, restarts);
  const bool in_vain = before && before->restarts < restarts &&
                       before->checkpoint == now.checkpoint &&
                       !probably_before(before->reached, now.reached);
  return in_vain ? "it has made no progress since it was last requeued" : "";
}

}  // namespace nanwatch
