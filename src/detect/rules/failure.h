#pragma once

#include <algorithm>
#include <cmath>

#include "detect/rules/attempt_rule.h"
#include "detect/rules/rule.h"
#include "detect/rules/stall.h"

namespace nanwatch {

// The job has died of something other than its numbers. It is judged after Stall.
class JobFailure final : public Rule, public JudgesAttempts {
 public:
  static constexpr std::string_view kName = "failure";

  JobFailure() : Rule(kName) {}

  void judge(const AttemptView& view, Attempt& attempt) const override {
    if (!attempt.failure) return;
    Failure& failure = *attempt.failure;
    if (attempt.ending == Ending::kStalled ? view.now.has_value() : has_gone_quiet(view, failure))
      failure.confirmed = true;
    if (failure.kind == FailureKind::kHang && !failure.ranks.empty())
      attempt.suspect_ranks = failure.ranks;
    if (!failure.confirmed || failure.kind == FailureKind::kHang) return;
    // Whoever cancelled a job knows of it, and a time limit or a preemption is often planned for.
    if (failure.kind == FailureKind::kCancelled) return;
    const bool stopped = is_cancellation(failure.kind);
    for (Finding& finding : attempt.findings) {
      if (finding.rule == "ending") {
        finding.severity = stopped ? std::min(severity, Severity::kWarning) : severity;
        finding.alerts = alert;
      } else if (finding.rule == Stall::kName && alert && !stopped) {
        finding.alerts = false;  // It follows from the failure, which has an alert of its own.
      }
    }
  }

 private:
  void read_settings(const TomlTable& table) override {
    read_number(table, "quiet_seconds", quiet_seconds_);
    read_number(table, "busy_seconds", busy_seconds_);
    read_number(table, "longest_factor", longest_factor_);
  }

  // The next record is overdue. The error could still be a child process's, or a handler's.
  [[nodiscard]] bool has_gone_quiet(const AttemptView& view, const Failure& failure) const {
    if (!view.now || !view.ends_in_uncaught_error || !failure.seen) return false;
    double milliseconds = (view.workers.empty() ? busy_seconds_ : quiet_seconds_) * 1000;
    for (const auto& worker : view.workers)
      milliseconds = std::max(milliseconds, longest_factor_ * worker.pace->longest_gap_ms);
    return *view.now - std::max(*failure.seen, view.last_heard.value_or(*failure.seen)) >
           Duration(std::llround(std::min(milliseconds, 1e18)));
  }

  double quiet_seconds_ = 0;
  double busy_seconds_ = 0;
  double longest_factor_ = 0;
};

}  // namespace nanwatch
