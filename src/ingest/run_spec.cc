#include "ingest/run_spec.h"

#include <algorithm>
#include <filesystem>

#include "ingest/parsers_and_rules.h"
#include "tail/compression.h"

namespace nanwatch {

Discovery discover_logs(const RunSpec& spec, FileSystem& files) {
  Discovery found = discover(files, spec.paths, [&](std::string_view name) {
    return spec.parsers_and_rules->looks_for(name);
  });
  if (spec.found_in.empty()) return found;
  // The user named none of them, and one may have been deleted since.
  for (FoundLog& log : found.logs) log.named = false;
  found.missing.clear();
  return found;
}

std::string guess_run_name(const std::vector<std::string>& paths) {
  namespace fs = std::filesystem;
  if (paths.empty()) return "";
  const auto is_folder = [](const std::string& path) {
    std::error_code ignored;
    return path.ends_with('/') || fs::is_directory(path, ignored);
  };
  const auto folder = std::ranges::find_if(paths, is_folder);
  std::string given = folder != paths.end() ? *folder : paths.front();
  if (given == kStandardInput) return "stdin";
  const std::size_t wildcard = given.find_first_of("*?[{");
  const bool is_glob = wildcard != std::string::npos && !fs::exists(given);
  if (is_glob) given = folder_of(given.substr(0, wildcard + 1));
  fs::path path = fs::absolute(given).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (folder != paths.end() || is_glob) {
    // exp/log says less than exp.
    if (path.filename() == "log" || path.filename() == "logs") path = path.parent_path();
    return path.filename().empty() ? "run" : path.filename().string();
  }
  return fs::path(uncompressed_name(path.native())).stem();
}

}  // namespace nanwatch
