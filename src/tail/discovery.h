#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tail/file_system.h"
#include "tail/rotation.h"

namespace nanwatch {

inline constexpr std::size_t kMaxLogFiles = 65536;
inline constexpr int kMaxFolderDepth = 8;
inline constexpr std::string_view kStandardInput = "-";

struct FoundLog {
  std::string path;
  bool named = false;  // The user gave this very path, so a problem with it is worth an error.
  bool pipe = false;
  bool network = false;
};

struct Discovery {
  std::vector<FoundLog> logs;        // Sorted by path, without repeats.
  std::vector<std::string> folders;  // Where the logs are, and where more may appear.
  std::vector<std::string> missing;  // Paths and globs that name nothing.
  std::vector<std::string> problems;
  bool over_limit = false;  // There are more than kMaxLogFiles; `logs` has the first.
  std::size_t network_calls = 0;
};

// Expands files, folders, globs and "-". Inside a folder it goes by name alone: hidden entries,
// links to folders, and the extensions of checkpoints, data and source code are passed over.
[[nodiscard]] Discovery discover(FileSystem& files, const std::vector<std::string>& paths);

[[nodiscard]] std::string folder_of(std::string_view path);

}  // namespace nanwatch
