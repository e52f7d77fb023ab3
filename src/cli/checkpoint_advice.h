#pragma once

#include "cli/reading.h"
#include "resume/scan_session.h"

namespace nanwatch {

// `options` without the paths that name checkpoints.
[[nodiscard]] ReadOptions logs_only(ReadOptions options);

// advice_after_divergence for the paths, with the database as its storage if there is one.
[[nodiscard]] ResumeAdvice advice_after(const Verdict& verdict, const ReadOptions& options,
                                        ScanSession& session);

}  // namespace nanwatch
