#pragma once

#include <optional>
#include <string_view>

#include "model/run_status.h"

namespace nanwatch {

// Decides whether a job may be stopped, requeued or given another exit status. Every such action
// asks here. A verdict may rest on any file; acting needs all of these:
//
//   - This launch wrote the evidence.
//   - It is in the main loss, or is a sign that no update is being made.
//   - It is still going on: a further bad record comes at a later position, seconds after the
//     confirmation. A reprinted log comes all at once, and copies of a line share one position.
//   - Where the evidence is a message, the job has exited or been silent for the stall time.
//
// It does no I/O and reads no clock.
class StopGuard {
 public:
  enum class Answer {
    kAct,
    kFailOnly,   // All holds for a job that has ended, but its rule may not stop or requeue one.
    kNoTrouble,  // Nothing is confirmed, so there is nothing to explain either.
    kNotItsOwn,
    kSecondWriter,
    kMayBeHarmless,
    kNotGoingOn,
    kOnlyAMessage,
  };

  static constexpr Duration kGoesOnFor{2000};
  // A job that has ended can log nothing further. Its bad records must have come over this long, or
  // else within this long of its end, as a buffer does that is flushed at exit.
  static constexpr Duration kAtOnce{500};

  // Show it every status from the one in which the run is caught up.
  [[nodiscard]] Answer observe(const RunStatus& run, WallTime now);

 private:
  // How the job's current divergence has developed.
  struct Course {
    std::optional<SegmentId> segment;
    Position onset;
    Position last_bad;
    WallTime began;
    WallTime advanced;  // When `last_bad` last did.
    std::optional<WallTime> confirmed;
    bool behind = false;  // Bytes were left unread at the last look.
  };

  [[nodiscard]] Answer weigh(const RunStatus& run, WallTime now) const;

  std::optional<Course> course_;
  std::optional<WallTime> ended_;
};

// For the operator: what follows "the job is left alone, because". Empty for the first three
// answers.
[[nodiscard]] std::string_view reason_text(StopGuard::Answer answer);

}  // namespace nanwatch
