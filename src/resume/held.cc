#include "resume/held.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "util/error.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

bool lies_in(const fs::path& file, const fs::path& folder) {
  return *fs::absolute(file).lexically_relative(fs::absolute(folder / ".")).begin() != "..";
}

// The nearest folder above all its files that the trainer does not delete with them.
fs::path lasting_folder(const Checkpoint& checkpoint) {
  const fs::path folder = checkpoint.folder();
  const bool holds_all = std::ranges::all_of(
      checkpoint.files, [&](const std::string& file) { return lies_in(file, folder); });
  return holds_all ? folder : (folder / "..").lexically_normal();
}

fs::path make_unique_folder(const fs::path& parent) {
  fs::create_directories(parent);
  // Letters only, since a number in a folder's name could be taken for a step.
  for (std::uint64_t number = std::chrono::system_clock::now().time_since_epoch().count();;
       ++number) {
    std::string name;
    for (std::uint64_t rest = number; name.size() < 8; rest /= 16)
      name += static_cast<char>('k' + rest % 16);
    if (fs::create_directory(parent / name)) return parent / name;
  }
}

}  // namespace

HeldCheckpoint hold_checkpoint(const Checkpoint& checkpoint) {
  const fs::path root = lasting_folder(checkpoint);
  HeldCheckpoint held{.folder = make_unique_folder(root / kHeldFolder)};
  const auto inside = [&](const fs::path& path) {
    return held.folder / fs::absolute(path).lexically_normal().lexically_relative(
                             fs::absolute(root / ".").lexically_normal());
  };
  held.path = inside(checkpoint.path);
  for (const std::string& file : checkpoint.files) {
    const fs::path link = held.files.emplace_back(inside(file));
    std::error_code ignored;
    fs::create_directories(link.parent_path(), ignored);
    if (::linkat(AT_FDCWD, file.c_str(), AT_FDCWD, link.c_str(), AT_SYMLINK_FOLLOW) == 0) continue;
    const std::string problem = errno_text();
    release_held(held.folder);
    throw Error("cannot make a hard link: {}", problem);
  }
  return held;
}

void release_held(const fs::path& folder) {
  if (folder.parent_path().filename() != kHeldFolder) return;
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  fs::remove(folder.parent_path(), ignored);  // Only when it is empty.
}

std::vector<fs::path> held_folders(const std::vector<Checkpoint>& checkpoints,
                                   const std::vector<std::string>& paths) {
  std::set<fs::path> parents;
  for (const fs::path path : paths) parents.insert((path / kHeldFolder).lexically_normal());
  for (const Checkpoint& checkpoint : checkpoints)
    parents.insert((lasting_folder(checkpoint) / kHeldFolder).lexically_normal());
  std::vector<fs::path> folders;
  for (const fs::path& parent : parents) {
    std::error_code error;
    for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
         entry.increment(error)) {
      folders.push_back(entry->path());
    }
  }
  return folders;
}

bool outlives_original(const fs::path& folder) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (!entry->is_regular_file(ignored)) continue;
    if (!fs::equivalent(entry->path(), original_of(entry->path()), ignored)) return true;
  }
  return false;
}

std::string original_of(const std::string& path) {
  const fs::path whole(path);
  const auto held = std::ranges::find(whole, fs::path(kHeldFolder));
  if (held == whole.end() || std::next(held) == whole.end()) return "";
  fs::path original;
  for (auto part = whole.begin(); part != whole.end(); ++part) {
    if (part != held && part != std::next(held)) original /= *part;
  }
  return original;
}

}  // namespace nanwatch
