#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "detect/rules/attempt_rule.h"
#include "detect/rules/rule.h"
#include "model/phrases.h"
#include "util/text.h"

namespace nanwatch {

// The whole job, or a rank that the others have left behind, has been quiet for much longer than
// its own usual gap.
class Stall final : public Rule, public JudgesAttempts {
 public:
  static constexpr std::string_view kName = "stall";

  Stall() : Rule(kName) {}

  void judge(const AttemptView& view, Attempt& attempt) const override {
    if (!view.now || !view.last_heard || view.workers.empty()) return;
    Duration allowed{};
    for (const auto& worker : view.workers)
      allowed = std::max(allowed, allowance(*worker.pace, worker.records));
    for (const Pace* pace : view.others_at_work) allowed = std::max(allowed, allowance(*pace, 0));
    const Duration quiet = *view.now - *view.last_heard;
    const bool all_quiet = quiet > allowed;
    // An evaluation or a save that no parser knows still shows that the job is at work.
    if (all_quiet && view.last_output > *view.now - allowed &&
        quiet <= allowance({.busy = true}, 0))
      return;

    std::size_t leader = 0;
    std::optional<std::size_t> laggard;
    std::vector<Rank> behind;
    Duration longest{};
    for (std::size_t index = 0; index < view.workers.size(); ++index) {
      const WorkerState& worker = attempt.workers[index];
      const AttemptView::WorkerEnd& end = view.workers[index];
      if (is_before(attempt.workers[leader].last, worker.last)) leader = index;
      if (!is_before(worker.last, attempt.furthest) || !worker.last_progress) continue;
      // Some trainers let every rank print a few lines, and then only one. After a pause of all
      // ranks, the first to print has seen it, so `allowed` covers it for the others too.
      const bool left_behind = end.records >= kRecordsForAPace && !view.relaunching &&
                               *view.last_heard - *worker.last_progress > allowed;
      if (!all_quiet && !left_behind) continue;
      if (worker.rank) behind.push_back(*worker.rank);
      longest = std::max(longest, *view.now - *worker.last_progress);
      laggard = laggard.value_or(index);
    }
    if (!all_quiet && !laggard) return;
    if (behind.size() * 2 <= attempt.workers.size()) attempt.suspect_ranks = std::move(behind);
    if (all_quiet) {
      report("no progress", quiet, leader, view, attempt);
    } else {
      report("a worker has been quiet", longest, *laggard, view, attempt);
    }
  }

  // The longest gap so far covers validation and saves that nothing announces.
  [[nodiscard]] Duration allowance(const Pace& pace, std::int64_t records) const {
    const bool unknown = pace.busy || (records > 0 && records < kRecordsForAPace);
    const double milliseconds =
        std::max({quiet_seconds_ * 1000, unknown ? busy_seconds_ * 1000 : 0,
                  factor_ * pace.usual_gap_ms, longest_factor_ * pace.longest_gap_ms});
    return Duration(std::llround(std::min(milliseconds, 1e18)));
  }

 private:
  static constexpr std::int64_t kRecordsForAPace = 3;

  void read_settings(const TomlTable& table) override {
    read_number(table, "quiet_seconds", quiet_seconds_);
    read_number(table, "busy_seconds", busy_seconds_);
    read_number(table, "factor", factor_);
    read_number(table, "longest_factor", longest_factor_);
  }

  void report(std::string_view what, Duration quiet, std::size_t worker, const AttemptView& view,
              Attempt& attempt) const {
    const AttemptView::WorkerEnd& end = view.workers[worker];
    std::string summary = fmt::format("stalled: {} for {} after {}", what, duration_text(quiet),
                                      position_text(end.last->position, view.step_word));
    const Duration usual(std::llround(end.pace->usual_gap_ms));
    if (usual >= std::chrono::seconds(1))
      summary += ", where records came every " + duration_text(usual);
    if (!attempt.suspect_ranks.empty()) summary += "; suspect " + ranks_text(attempt.suspect_ranks);
    attempt.ending = Ending::kStalled;
    attempt.findings.push_back(
        {.rule = name,
         .severity = severity,
         .summary = std::move(summary),
         .where = citation_of(*end.last, end.file, attempt.workers[worker].rank),
         .alerts = alert});
  }

  double quiet_seconds_ = 0;
  double busy_seconds_ = 0;
  double factor_ = 0;
  double longest_factor_ = 0;
};

}  // namespace nanwatch
