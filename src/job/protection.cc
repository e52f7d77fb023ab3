#include "job/protection.h"

#include <fmt/ranges.h>

#include <vector>

namespace nanwatch {
namespace {

bool sees_checkpoints(const JobEvidence& job) {
  return job.folders.scans && job.folders.has_checkpoints;
}

std::string sight_text(const JobEvidence& job) {
  std::vector<std::string> seen;
  if (job.has_records) {
    seen.push_back(fmt::format(fmt::runtime(job.buffered ? "its {} file" : "its {} lines"),
                               job.verdict->format));
  }
  if (sees_checkpoints(job)) seen.emplace_back("each new checkpoint");
  if (seen.empty()) return "sees no training record or checkpoint";
  return fmt::format("reads {}", fmt::join(seen, " and "));
}

std::string plan_text(const StopSettings& stop) {
  std::vector<std::string> plans;
  for (const Action action : {Action::kRequeue, Action::kStop}) {
    std::vector<std::string_view> troubles;
    if (stop.on_diverge == action) troubles.emplace_back("a divergence");
    if (stop.on_stall == action) troubles.emplace_back("a stall");
    if (stop.on_crash == action) troubles.emplace_back("a crash");
    if (troubles.empty()) continue;
    const std::string_view last = troubles.back();
    troubles.pop_back();
    plans.push_back(fmt::format("{} it on {}{}{}", action == Action::kStop ? "stop" : "requeue",
                                fmt::join(troubles, ", "), troubles.empty() ? "" : " or ", last));
  }
  return fmt::format("would {}", fmt::join(plans, ", and "));
}

std::string remedy_for_no_checkpoint(const FolderSurvey& folders) {
  if (!folders.scans) return "leave out --no-scan";
  return folders.has_folder ? "check that it saves under the paths given"
                            : "give its output folder as a path";
}

std::vector<std::string> gaps_of(const JobEvidence& job, const StopSettings& stop) {
  std::vector<std::string> gaps;
  if (!job.has_records && !sees_checkpoints(job)) {
    gaps.push_back(fmt::format("have it print its step and loss, or {}",
                               remedy_for_no_checkpoint(job.folders)));
    if (stop.on_stall != Action::kNothing && job.stall_time)
      gaps.emplace_back("until then, training in silence counts as a stall");
    return gaps;
  }
  if (stop.on_diverge != Action::kNothing && !job.nan_may_stop)
    gaps.emplace_back("the rule nan_onset lacks the action \"stop\"; add it with --rules");
  if (stop.on_stall != Action::kNothing && !job.stall_time)
    gaps.emplace_back("the rule stall is off; turn it on with --rules");
  const bool requeues = stop.on_diverge == Action::kRequeue || stop.on_stall == Action::kRequeue ||
                        stop.on_crash == Action::kRequeue;
  if (requeues && !sees_checkpoints(job))
    gaps.push_back("it has no checkpoint to resume from yet; " +
                   remedy_for_no_checkpoint(job.folders));
  if (!job.folders.not_held.empty())
    gaps.push_back("the last good checkpoint may be lost, because " + job.folders.not_held);
  return gaps;
}

}  // namespace

std::string protection_text(const JobEvidence& job, const std::optional<StopSettings>& stop) {
  if (!stop) {
    return fmt::format(
        "not protected: nanwatch {} and only alerts; add --on-diverge, --on-stall or --on-crash",
        sight_text(job));
  }
  const std::vector<std::string> gaps = gaps_of(job, *stop);
  const bool blind = !job.has_records && !sees_checkpoints(job);
  const std::string_view state = stop->dry_run  ? "not protected, in a dry run"
                                 : blind        ? "not protected yet"
                                 : gaps.empty() ? "protected"
                                                : "partly protected";
  return fmt::format("{}: nanwatch {}, and {}{}{}", state, sight_text(job), plan_text(*stop),
                     gaps.empty() ? ""
                     : blind      ? "; "
                                  : "; but ",
                     fmt::join(gaps, "; "));
}

}  // namespace nanwatch
