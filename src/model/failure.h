#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/position.h"
#include "model/time.h"
#include "util/enum_names.h"

// Why a job died, apart from its numbers. docs/failures.md gives the meaning of each field.
namespace nanwatch {

enum class FailureKind : std::uint8_t {
  kException,
  kGpuMemory,
  kHostMemory,
  kSignal,
  kHardware,
  kNode,
  kNetwork,
  kStorage,
  kHang,
  kTimeLimit,
  kPreempted,
  kCancelled
};
BOOST_DESCRIBE_ENUM(FailureKind, kException, kGpuMemory, kHostMemory, kSignal, kHardware, kNode,
                    kNetwork, kStorage, kHang, kTimeLimit, kPreempted, kCancelled)

// What is likely to get the job going again. kOtherNode is a restart without `Failure::hosts`.
enum class Cure : std::uint8_t { kNone, kRestart, kOtherNode };
BOOST_DESCRIBE_ENUM(Cure, kNone, kRestart, kOtherNode)

// Someone ended the job on purpose, so nothing in it is at fault.
[[nodiscard]] constexpr bool is_cancellation(FailureKind kind) {
  return kind == FailureKind::kTimeLimit || kind == FailureKind::kPreempted ||
         kind == FailureKind::kCancelled;
}

// An earlier failure that this one resembles.
struct Recurrence {
  std::string run;  // Empty for an attempt of the same run.
  int attempt = 0;
  std::string host;         // Set when both began on this one.
  bool same_error = false;  // And at the same step.
};

// What followed from the first cause.
struct Cascade {
  std::vector<Rank> ranks;  // Those that only waited or lost a peer, where they are known. Sorted.
  std::string summary;      // "ranks 0-1 lost a peer; torchrun reported a failed worker"
};

// The first cause of a job's death.
struct Failure {
  FailureKind kind = FailureKind::kException;
  Cure cure = Cure::kNone;
  // The job is known to be over or stuck: a launcher, a scheduler or its exit status says so, or it
  // has since been silent. Until then, the error may be one that it caught.
  bool confirmed = false;
  // Where it began, sorted. Empty when the log cannot show it; a waiting rank is never named.
  std::vector<Rank> ranks;
  std::vector<std::string> hosts;
  std::string worker;  // Without a global rank: "local rank 2".

  std::string summary;  // What happened, with no subject: "ran out of GPU memory".
  std::string error;    // The error's own line.
  std::string file;
  std::int64_t line = 0;
  std::optional<LogTime> time;
  std::vector<std::string> traceback;  // The last frames, innermost last.
  Cascade cascade;
  std::string advice;

  Position after;                  // The last record before it; empty when there was none.
  bool in_later_launch = false;    // It ended a launch after this attempt that logged no record.
  std::optional<int> exit_status;  // As a shell gives it, where `run` started the job.
  // When a daemon last saw a line about it being written. Empty for lines that were already there.
  std::optional<WallTime> seen;
  std::optional<Recurrence> again;
};

}  // namespace nanwatch
