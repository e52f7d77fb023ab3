#pragma once

#include <memory>
#include <string>
#include <vector>

namespace nanwatch {

class ParsersAndRules;  // Parsers and rules: ingest/parsers_and_rules.h.

struct RunSpec {
  std::string name;
  std::vector<std::string> paths;
  bool name_is_guess = false;  // It may get a suffix, if the database has other paths under it.
  std::shared_ptr<const ParsersAndRules> parsers_and_rules;
  // The files and folders, among `paths`, that hold the output of the job that the run is bound to.
  std::vector<std::string> job_outputs;
  bool job_outputs_are_new = false;  // Made for this launch, so nothing in them is old.
};

// The first folder's name, or else the first file's without its extensions.
[[nodiscard]] std::string guess_run_name(const std::vector<std::string>& paths);

}  // namespace nanwatch
