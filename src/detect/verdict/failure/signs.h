#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "detect/verdict/attempt_evidence.h"

namespace nanwatch {

// One line that bears on how an attempt ended. It points into the summaries.
struct Sign {
  [[nodiscard]] const Occurrence& said() const { return event->tally->latest; }
  [[nodiscard]] const EventTraits& traits() const { return event->tally->traits; }
  [[nodiscard]] const PlacedSegment& placed() const { return *event->placed; }
  [[nodiscard]] std::int64_t line() const { return said().point.line; }
  [[nodiscard]] std::int64_t last_line() const { return std::max(line(), event->tally->last_line); }
  [[nodiscard]] FailureKind kind() const { return detail->sign.kind; }
  [[nodiscard]] FailureRole role() const { return detail->sign.role; }
  [[nodiscard]] bool is_exit() const {
    return role() == FailureRole::kExit || role() == FailureRole::kJobExit;
  }
  [[nodiscard]] bool is_timeout() const { return event->tally->kind == EventKind::kTimeout; }
  // Something went wrong in a process, as opposed to its waiting or being told to stop.
  [[nodiscard]] bool is_error() const {
    return kind() != FailureKind::kHang && !is_cancellation(kind());
  }
  [[nodiscard]] bool is_explained_by(FailureKind other) const;

  const PlacedEvent* event = nullptr;
  const FailureDetail* detail = nullptr;
  bool firm = false;  // No job outlives such a line.
};

using SignList = std::vector<const Sign*>;

// Whether `a` was written before `b`, where one file or two clocks can tell.
[[nodiscard]] std::optional<bool> written_before(const PlacedEvent& a, const PlacedEvent& b);
// A total order that agrees with it within a file. Where it cannot tell, errors come first, then
// timeouts, then cancellations, since each tends to bring on the next.
[[nodiscard]] bool probably_before(const Sign& a, const Sign& b);
// Null when there is none.
[[nodiscard]] const Sign* earliest(const SignList& signs);

// Whether training has not been seen to go on since the event.
[[nodiscard]] bool still_stands(const PlacedEvent& event);

// The signs in an attempt's logs, sorted by what can be made of them.
class Signs {
 public:
  explicit Signs(const AttemptEvidence& evidence);
  Signs(const Signs&) = delete;
  Signs& operator=(const Signs&) = delete;

  SignList standing;   // No training has followed them.
  SignList overtaken;  // Firm errors with records after them, which a buffer may have held back.
  SignList places;     // They tell where ranks ran and how many there are, whenever they were said.
  const Sign* job_exit = nullptr;
  const Sign* own_stop = nullptr;
  bool of_later_launch = false;  // `run` has seen an earlier launch in these logs end.

 private:
  std::vector<Sign> all_;
};

}  // namespace nanwatch
