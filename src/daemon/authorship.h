#pragma once

#include <string>
#include <vector>

#include "ingest/log_set.h"
#include "ingest/run_spec.h"
#include "model/run_status.h"

namespace nanwatch {

// Whether `file` is one of `paths`, or lies in one.
[[nodiscard]] bool is_under(const std::string& file, const std::vector<std::string>& paths);

// Whose the verdict's latest attempt is. A folder can hold the logs of other jobs too.
[[nodiscard]] Author author_of(const Verdict& verdict, const LogSet& logs, const RunSpec& spec);

}  // namespace nanwatch
