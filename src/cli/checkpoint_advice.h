#pragma once

#include "cli/reading.h"
#include "cli/scan_session.h"

namespace nanwatch {

// `options` without the paths that name checkpoints.
[[nodiscard]] ReadOptions logs_only(ReadOptions options);

// For a diverged run: what a scan finds under the paths, which also goes into the database if
// there is one. Without paths, what the database holds.
[[nodiscard]] ResumeAdvice advice_after(const Verdict& verdict, const ReadOptions& options,
                                        ScanSession& session);

}  // namespace nanwatch
