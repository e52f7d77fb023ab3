#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tail/file_system.h"
#include "tail/rotation.h"

namespace nanwatch {

inline constexpr std::size_t kMaxLogFiles = 131072;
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

// Whether to open a file of this name, which is without its folder.
using WantedName = std::function<bool(std::string_view name)>;

// Expands files, folders, globs and "-". In a folder or a glob it takes only wanted names, and in a
// folder it also passes over hidden entries and links to folders.
[[nodiscard]] Discovery discover(FileSystem& files, const std::vector<std::string>& paths,
                                 const WantedName& wanted);

[[nodiscard]] std::string folder_of(std::string_view path);

}  // namespace nanwatch
