#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ingest/run_spec.h"
#include "model/verdict.h"
#include "tail/file_system.h"

namespace nanwatch {

// Called from one thread at a time.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

// Throws for a path that names nothing, too many files, or a problem that left no log. Other
// problems are logged.
void require_complete(const Discovery& found, bool has_logs);

// Reads the run's logs to their ends, several at once. With a database it goes on from what that
// holds and stores the rest. Throws when a path names nothing or a named log cannot be read.
[[nodiscard]] Verdict read_to_end(const RunSpec& spec, const std::string& database,
                                  FileSystem& files, const Progress& progress = {});

// The verdict on what a database holds, which may be in use. An empty name means its only run.
[[nodiscard]] Verdict read_stored(const RunSpec& spec, const std::string& database);
[[nodiscard]] std::vector<Verdict> read_all_stored(const RunSpec& spec,
                                                   const std::string& database);

}  // namespace nanwatch
