#pragma once

#include "checkpoint/scan_cache.h"
#include "model/resume_advice.h"
#include "resume/history.h"

namespace nanwatch {

enum class ScanGoal {
  kResumeOnly,
  kNarrowOnset,  // Also bisects the checkpoints between the last good record and the onset.
};

// As ScannedCheckpoint::written_ms.
[[nodiscard]] std::int64_t written_ms_of(const Checkpoint& checkpoint);

// `lateness` is the logs' objection to it, if they have one.
[[nodiscard]] ResumeAdvice::ScannedCheckpoint scanned_checkpoint(const ScanResult& result,
                                                                 const std::string& lateness);

// The newest checkpoint that is usable and that the logs vouch for. Scans only as many as it needs.
[[nodiscard]] ResumeAdvice advise(ScanCache& scans, const RunHistory& history, ScanGoal goal);

}  // namespace nanwatch
