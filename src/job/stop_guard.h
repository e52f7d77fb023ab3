#pragma once

#include <optional>
#include <string_view>

#include "model/run_status.h"

namespace nanwatch {

// Decides whether a job may be stopped, requeued or given another exit status. Every such action
// asks here. A verdict may rest on any file; acting on a divergence needs all of these:
//
//   - This launch wrote the evidence.
//   - It is in the main loss or the weights, or is a sign that no update is being made.
//   - It is still going on: a further bad record or checkpoint comes at a later position, seconds
//     after the confirmation. A reprinted log comes all at once, and copies of a line share one
//     position.
//   - Where the evidence is a message, the job has exited or been silent for the stall time.
//
// Acting on a stall needs a whole stall time, watched without a break, in which no output, log or
// other file grew. Acting on a crash needs this launch's own error, and then its exit or such a
// silence.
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
    kUnknownWriter,
    kOutputIsHealthy,
    kMayBeHarmless,
    kNotGoingOn,
    kOnlyAMessage,
    kMessageWithoutTraining,
    kStillWriting,
    kFilesUnseen,
    kExitedWell,
  };

  static constexpr Duration kGoesOnFor{2000};
  // A job that has ended can log nothing further. Its bad records must have come over this long, or
  // else within this long of its end, as a buffer does that is flushed at exit.
  static constexpr Duration kAtOnce{500};
  // Statuses come every second. A longer gap means that we were suspended, perhaps with the job.
  static constexpr Duration kLongestGap{10000};

  // The answer about a divergence. Show it every status from the one in which the run is caught up.
  [[nodiscard]] Answer observe(const RunStatus& run, WallTime now);
  // These two are about the status that was last observed.
  [[nodiscard]] Answer on_stall(const RunStatus& run, WallTime now) const;
  [[nodiscard]] Answer on_crash(const RunStatus& run, WallTime now) const;

 private:
  // How the job's current divergence has developed.
  struct Course {
    std::optional<SegmentId> segment;
    Position onset;
    Position last_bad;
    WallTime began;
    WallTime advanced;  // When `last_bad` last did.
    std::optional<WallTime> confirmed;
    bool behind = false;            // Bytes were left unread at the last look.
    bool follows_training = false;  // Its attempt was seen to be fine a while before.
  };

  [[nodiscard]] Answer weigh(const RunStatus& run, WallTime now) const;
  [[nodiscard]] Answer weigh_silence(const RunStatus& run, WallTime now) const;
  [[nodiscard]] bool went_on(const RunStatus& run) const;
  [[nodiscard]] Duration silence(const RunStatus& run, WallTime now) const;

  std::optional<Course> course_;
  std::optional<WallTime> ended_;
  std::optional<WallTime> first_fine_;  // When its records were first seen, and were good.
  WallTime observed_;
  WallTime unbroken_since_;
};

// For the operator: what follows "the job is left alone, because". Empty for the first three
// answers.
[[nodiscard]] std::string_view reason_text(StopGuard::Answer answer);

}  // namespace nanwatch
