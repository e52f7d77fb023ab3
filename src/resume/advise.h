#pragma once

#include "checkpoint/scan_cache.h"
#include "model/resume_advice.h"
#include "resume/history.h"

namespace nanwatch {

enum class ScanGoal {
  kResumeOnly,
  kNarrowOnset,  // Also bisects the checkpoints between the last good record and the onset.
};

// The newest checkpoint that is usable and that the logs vouch for. Scans only as many as it needs.
[[nodiscard]] ResumeAdvice advise(ScanCache& scans, const RunHistory& history, ScanGoal goal);

}  // namespace nanwatch
