#include "daemon/run_family.h"

#include <filesystem>
#include <utility>

#include "util/error.h"
#include "util/log.h"

namespace nanwatch {

RunFamily::RunFamily(std::string folder_glob, RunSpec model, AddRun add_run)
    : glob_(std::move(folder_glob)), model_(std::move(model)), add_run_(std::move(add_run)) {}

void RunFamily::search(ReadPool& pool, std::shared_ptr<FileSystem> files) {
  if (std::exchange(searching_, true)) return;
  pool.submit(glob_, [this, glob = glob_, files = std::move(files)](std::span<char>) {
    return ReadPool::Result{[this, found = files->glob(glob + '/')] {
      searching_ = false;
      searched_ = true;
      for (const std::string& folder : found) add(folder);
    }};
  });
}

void RunFamily::add(const std::string& folder) {
  if (!folder.ends_with('/') || !folders_.insert(folder).second) return;
  const std::filesystem::path root = std::filesystem::path(folder).lexically_normal().parent_path();
  RunSpec spec{.name = root.filename(),
               .name_is_guess = true,
               .parsers_and_rules = model_.parsers_and_rules};
  for (const std::string& path : model_.paths) spec.paths.push_back(root / path);
  if (spec.paths.empty()) spec.paths.push_back(root);
  try {
    add_run_(std::move(spec));
  } catch (const Error& problem) {
    log::error("{} is not watched: {}", folder, problem.what());
  }
}

}  // namespace nanwatch
