#pragma once

#include "cli/command.h"

namespace nanwatch {

// Each is defined in the file of its name, and the scan's child in scan_options.cc.
[[nodiscard]] Command check_command();
[[nodiscard]] Command ls_command();
[[nodiscard]] Command report_command();
[[nodiscard]] Command resume_from_command();
[[nodiscard]] Command run_job_command();
[[nodiscard]] Command scan_child_command();
[[nodiscard]] Command scan_command();
[[nodiscard]] Command series_command();
[[nodiscard]] Command watch_command();
[[nodiscard]] Command why_command();

}  // namespace nanwatch
