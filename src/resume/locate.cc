#include "resume/locate.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "checkpoint/discover/naming.h"
#include "resume/held.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

// Up to the name that tells one save from the next: a file in a step's folder goes by the folder.
fs::path save_path(const std::string& path) {
  fs::path whole = fs::path(path).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  const ProgressMark own = spelled_mark(whole.filename().string());
  const bool in_step = !own.known() && is_step_folder(whole.parent_path().filename().string());
  return in_step ? whole.parent_path() : whole;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) || fs::exists(path.string() + ".index", ignored);
}

// Only what lies directly in it, because a log may name a home folder.
void add_checkpoints_in(const fs::path& folder, std::set<std::string>& paths) {
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::error_code ignored;
    if (entry->is_directory(ignored) ? is_step_folder(name) : file_role(name) != FileRole::kNone) {
      paths.insert((folder / name).lexically_normal());
    }
  }
}

// Those of the `named` paths that exist, from the first base that has any.
std::vector<fs::path> resolve(const std::set<fs::path>& named,
                              const std::vector<std::string>& bases) {
  std::vector<fs::path> found;
  for (const fs::path base : bases) {
    for (const fs::path& path : named) {
      if (is_there(base / path)) found.push_back(base / path);
    }
    if (!found.empty()) break;
  }
  return found;
}

std::set<std::string> mentioned_paths(const RunHistory& history) {
  std::set<fs::path> saved;
  std::set<fs::path> names;
  for (const RunHistory::Attempt& attempt : history.attempts) {
    for (const SaveLine& save : attempt.saves) {
      if (save.path.empty()) continue;
      saved.insert(save_path(save.path));
      names.insert(save_path(save.path).filename());
    }
  }
  std::vector<fs::path> found = resolve(saved, history.bases);
  if (found.empty()) found = resolve(names, history.bases);  // The run has been moved.

  std::set<std::string> paths;
  std::set<fs::path> folders;
  for (const fs::path& path : found) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored) && !is_step_folder(path.filename().string())) {
      folders.insert(path);
    } else {
      paths.insert(path.lexically_normal());
      folders.insert(path.parent_path());
    }
  }
  if (folders.empty()) {
    found = resolve({history.folders.begin(), history.folders.end()}, history.bases);
    folders.insert(found.begin(), found.end());
  }
  for (const fs::path& folder : folders) add_checkpoints_in(folder, paths);
  return paths;
}

bool any_announced(const std::vector<Checkpoint>& checkpoints, const RunHistory& history) {
  for (const RunHistory::Attempt& attempt : history.attempts) {
    for (const SaveLine& save : attempt.saves) {
      const auto announced = [&](const Checkpoint& found) { return announces(save, found); };
      if (std::ranges::any_of(checkpoints, announced)) return true;
    }
  }
  return false;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  std::error_code ignored;
  const auto real = [&](const fs::path& any) {
    return fs::weakly_canonical(fs::absolute(any), ignored);
  };
  const fs::path way = real(path).lexically_relative(real(folder));
  return !way.empty() && *way.begin() != "..";
}

// A path above the folder that the run saves to takes in other runs as well.
void drop_other_runs(std::vector<Checkpoint>& found, const RunHistory& history) {
  std::set<fs::path> saved;
  for (const RunHistory::Attempt& attempt : history.attempts) {
    for (const SaveLine& save : attempt.saves) {
      if (!save.path.empty()) saved.insert(save_path(save.path).parent_path());
    }
  }
  saved.erase("");
  const std::vector<fs::path> folders = resolve(saved, history.bases);
  const auto is_own = [&](const Checkpoint& checkpoint) {
    const fs::path parent = fs::absolute(checkpoint.path).parent_path();
    return std::ranges::any_of(folders,
                               [&](const fs::path& own) { return is_within(parent, own); });
  };
  if (std::ranges::none_of(found, is_own)) return;
  for (const std::string& path : history.paths) {
    if (std::ranges::none_of(folders, [&](const fs::path& own) { return is_within(own, path); }))
      continue;
    std::erase_if(found, [&](const Checkpoint& checkpoint) {
      const bool kept = history.kept && is_within(checkpoint.path, history.kept->path);
      return !kept && is_within(checkpoint.path, path) && !is_own(checkpoint);
    });
  }
}

}  // namespace

bool announces(const SaveLine& save, const Checkpoint& checkpoint) {
  if (save.named.step && checkpoint.mark.step) return save.named.step == checkpoint.mark.step;
  if (save.path.empty()) return false;
  const fs::path name = save_path(save.path).filename();
  return name == save_path(checkpoint.path).filename();
}

bool has_reusable_name(const Checkpoint& checkpoint) {
  const ProgressMark named = guessed_mark(save_path(checkpoint.path).filename().string() + ".pt");
  return !named.known();
}

std::vector<std::string> checkpoint_places(const RunHistory& history) {
  std::vector<std::string> places = history.paths;
  for (const std::string& path : mentioned_paths(history)) {
    if (std::ranges::none_of(history.paths,
                             [&](const std::string& given) { return is_within(path, given); }))
      places.push_back(path);
  }
  return places;
}

std::vector<Checkpoint> locate_checkpoints(const RunHistory& history, MarksFrom marks) {
  std::vector<Checkpoint> given = find_checkpoints(history.paths, NamedFiles::kMayBeLogs, marks);
  std::set<std::string> more;
  if (!any_announced(given, history)) more = mentioned_paths(history);
  if (history.kept) more.insert(history.kept->path);
  std::vector<std::string> paths = history.paths;
  const auto look_again = [&] {
    if (more.empty()) return;
    paths.insert(paths.end(), more.begin(), more.end());
    more.clear();
    given = find_checkpoints(paths, NamedFiles::kMayBeLogs, marks);
  };
  look_again();
  for (const fs::path& folder : held_folders(given, history.paths)) {
    if (outlives_original(folder)) more.insert(folder);
  }
  look_again();
  drop_other_runs(given, history);
  for (Checkpoint& found : given) {
    // It was whole when it was copied, and has no neighbours to show what that means.
    if (history.kept && found.path == history.kept->path) found.lacks.clear();
  }
  return given;
}

}  // namespace nanwatch
