#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/time.h"
#include "tail/discovery.h"

namespace nanwatch {

class OldLogs;
class ParsersAndRules;  // Parsers and rules: ingest/parsers_and_rules.h.

// The job that a run is bound to.
struct JobSpec {
  std::vector<std::string>
      outputs;  // The files, folders and globs in `paths` that hold its output.
  // These two are known only for a job that nanwatch started, and the second may have been too slow
  // to take.
  std::optional<WallTime> started;
  std::shared_ptr<const OldLogs> old_logs;
};

struct RunSpec {
  std::string name;
  std::vector<std::string> paths;
  bool name_is_guess = false;  // It may get a suffix, if the database has other paths under it.
  std::shared_ptr<const ParsersAndRules> parsers_and_rules;
  std::optional<JobSpec> job;
  // Set when `paths` are logs that nanwatch itself found: where the run's checkpoints may be.
  std::vector<std::string> found_in;
  bool appeared = false;  // It was not there when the daemon first looked.
};

// The files to read.
[[nodiscard]] Discovery discover_logs(const RunSpec& spec, FileSystem& files);

// The first folder's name, or else the first file's without its extensions.
[[nodiscard]] std::string guess_run_name(const std::vector<std::string>& paths);

}  // namespace nanwatch
