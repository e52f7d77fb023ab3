#include "checkpoint/discover/checkpoint.h"

#include <glob.h>

#include <algorithm>
#include <map>
#include <set>

#include "checkpoint/discover/grouping.h"
#include "checkpoint/discover/naming.h"
#include "checkpoint/discover/ordering.h"
#include "checkpoint/discover/unfinished.h"
#include "checkpoint/formats/layout.h"
#include "util/error.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

bool present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::vector<std::string> matches_of(const std::string& path) {
  if (present(path)) return {path};
  if (present(path + ".index")) return {path + ".index"};
  glob_t found{};
  std::vector<std::string> matches;
  if (::glob(path.c_str(), 0, nullptr, &found) == 0) {
    matches.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  ::globfree(&found);
  return matches;
}

class CheckpointFinder {
 public:
  explicit CheckpointFinder(NamedFiles named_files) : named_files_(named_files) {}

  void add(fs::path path) {
    if (!path.has_filename() && path.has_relative_path()) path = path.parent_path();
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
      std::ranges::move(checkpoints_under(path), std::back_inserter(found_));
    } else if (named_files_ == NamedFiles::kAreCheckpoints || names_checkpoint(path)) {
      found_.push_back(checkpoint_with(path));
    }
  }

  // Each once, though paths overlap or a link such as last.pt leads to it too.
  std::vector<Checkpoint> take() {
    std::error_code ignored;
    std::ranges::sort(found_, {}, [&](const Checkpoint& checkpoint) {
      return std::tuple(fs::is_symlink(checkpoint.path, ignored), ~checkpoint.files.size(),
                        checkpoint.path.size(), checkpoint.path);
    });
    std::set<fs::path> seen;
    std::vector<Checkpoint> distinct;
    for (Checkpoint& checkpoint : found_) {
      bool is_new = checkpoint.files.empty();
      for (const std::string& file : checkpoint.files) {
        const fs::path real = fs::canonical(file, ignored);
        is_new |= seen.insert(real.empty() ? fs::path(file) : real).second;
      }
      if (is_new) distinct.push_back(std::move(checkpoint));
    }
    return distinct;
  }

 private:
  Checkpoint checkpoint_with(const fs::path& file) {
    const auto [neighbours, is_new] = beside_.try_emplace(file.parent_path());
    if (is_new) neighbours->second = checkpoints_beside(file.parent_path());
    const std::string listed = file.parent_path() / file.filename();
    for (const Checkpoint& group : neighbours->second) {
      if (std::ranges::count(group.files, listed) > 0) return group;
    }
    const std::string name = file.filename();
    return {.path = file,
            .entries = {file},
            .files = {file},
            .mark = guessed_mark(name),
            .crash_dump = is_crash_dump(name)};
  }

  NamedFiles named_files_;
  std::vector<Checkpoint> found_;
  std::map<fs::path, std::vector<Checkpoint>> beside_;
};

}  // namespace

std::uint64_t Checkpoint::bytes() const {
  std::uint64_t total = 0;
  for (const std::string& file : files) {
    std::error_code error;
    const std::uint64_t size = fs::file_size(file, error);
    if (!error) total += size;
  }
  return total;
}

std::string Checkpoint::folder() const {
  fs::path parent = fs::path(path).parent_path();
  // A file named within its step's folder is in a series with those of the other steps' folders.
  if (is_step_folder(parent.filename().string())) parent = parent.parent_path();
  const fs::path above = parent.parent_path();
  return above.filename() == kHeldFolder ? above.parent_path() : parent;
}

std::string Checkpoint::series_name() const {
  return without_numbers(fs::path(path).filename().string());
}

std::vector<Checkpoint> list_checkpoints(const std::vector<std::string>& paths,
                                         NamedFiles named_files) {
  CheckpointFinder finder(named_files);
  for (const std::string& path : paths) {
    const std::vector<std::string> matches = matches_of(path);
    if (matches.empty() && named_files == NamedFiles::kAreCheckpoints) {
      throw Error("{}: no such file or folder", path);
    }
    for (const std::string& match : matches) finder.add(match);
  }
  return finder.take();
}

std::vector<Checkpoint> find_checkpoints(const std::vector<std::string>& paths,
                                         NamedFiles named_files, MarksFrom marks) {
  std::vector<Checkpoint> checkpoints = list_checkpoints(paths, named_files);
  put_in_order(checkpoints, marks);
  if (marks == MarksFrom::kHeaders) find_unfinished(checkpoints);
  return checkpoints;
}

bool names_checkpoint(const std::string& path) {
  const std::vector<std::string> matches = matches_of(path);
  return !matches.empty() && std::ranges::all_of(matches, [](const std::string& match) {
    const FileRole role = file_role(fs::path(match).filename().string());
    if (role != FileRole::kNone && role != FileRole::kIfSigned) return true;
    // Opening a pipe, even briefly, could end the log that comes through it.
    std::error_code ignored;
    return fs::is_regular_file(match, ignored) && has_checkpoint_signature(match);
  });
}

}  // namespace nanwatch
