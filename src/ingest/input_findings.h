#pragma once

#include "ingest/log_set.h"

namespace nanwatch {

// Whether the last read failed for any reason but the log's being gone.
[[nodiscard]] bool is_unreadable(const LogFile& log);

// Adds what was read to the verdict, with a warning for whatever was not.
void add_input_findings(const LogSet& logs, Verdict& verdict);

}  // namespace nanwatch
