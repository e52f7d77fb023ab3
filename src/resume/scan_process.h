#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "resume/history.h"
#include "resume/inspection.h"
#include "resume/scan_session.h"

namespace nanwatch {

// A daemon scans in a child process, so that a hung read, a bad file or a GPU fault costs it
// nothing. The run's history goes to the child's stdin, and the advice is one marked line of its
// output. Any other line is passed to the log.

// The daemon's side: runs `command`, which must lead to answer_scan_request. Throws when it gives
// no answer.
[[nodiscard]] ResumeAdvice scan_in_child(const std::vector<std::string>& command,
                                         const RunHistory& history, const std::stop_token& stop);

// The same for one new checkpoint. `command` must lead to answer_inspection_request.
[[nodiscard]] Inspection inspect_in_child(const std::vector<std::string>& command,
                                          const std::string& path, const std::stop_token& stop);
[[nodiscard]] int answer_inspection_request(const ScanOptions& options);

// The child's side. Call it before starting any thread. Returns the exit status.
[[nodiscard]] int answer_scan_request(const ScanOptions& options, const std::string& keep_folder);

}  // namespace nanwatch
