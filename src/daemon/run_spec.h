#pragma once

#include <memory>
#include <string>
#include <vector>

namespace nanwatch {

class Toolkit;  // Parsers and rules: detect/rules.h.

struct RunSpec {
  std::string name;
  std::vector<std::string> paths;
  bool name_is_guess = false;  // It may get a suffix, if the database has other paths under it.
  std::shared_ptr<const Toolkit> toolkit;
  // Files and folders, among `paths`, that were made for this launch: even what a daemon reads
  // from them while catching up is fresh.
  std::vector<std::string> fresh_paths;
};

// The first folder's name, or else the first file's without its extensions.
[[nodiscard]] std::string guess_run_name(const std::vector<std::string>& paths);

}  // namespace nanwatch
