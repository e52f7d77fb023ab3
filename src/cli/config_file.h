#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace nanwatch {

// One [[runs]] table. What is empty is as the daemon's own settings have it.
struct ConfiguredRun {
  std::string name;
  std::string folders;  // A glob: a run for each folder that matches, with `paths` inside it.
  std::vector<std::string> paths;
  std::string format;
  std::string rules;
  std::vector<std::string> parser_folders;
};

// Reads a configuration file, whose top-level keys are the flags in `options` with _ for -. A flag
// that is on the command line is left as it is. Relative paths are taken from the file's folder.
// Throws for any mistake.
[[nodiscard]] std::vector<ConfiguredRun> apply_config_file(const std::string& file,
                                                           const std::vector<Option>& options);

}  // namespace nanwatch
