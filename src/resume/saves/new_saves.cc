#include "resume/saves/new_saves.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "util/hash.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

// Such a file is a log, or a copy of the job's output, and is heard by those who read it.
bool may_hold_our_lines(const fs::path& path, const struct stat& status) {
  struct stat ours{};
  return path.extension() == ".log" || path.extension() == ".out" || path.extension() == ".err" ||
         (::fstat(STDERR_FILENO, &ours) == 0 && ours.st_ino == status.st_ino &&
          ours.st_dev == status.st_dev);
}

std::uint64_t fingerprint_of_file(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  if (may_hold_our_lines(path, status)) return 0;
  const std::uint64_t sized = mixed_in(stable_hash(path.string()), status.st_size);
  return mixed_in(mixed_in(sized, status.st_mtim.tv_sec), status.st_mtim.tv_nsec);
}

std::uint64_t fingerprint_under(const fs::path& path) {
  std::uint64_t sum = fingerprint_of_file(path);
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(path, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(".nanwatch") || name == ".git") {
      entry.disable_recursion_pending();
    } else if (!name.starts_with("nanwatch") || name.find(".db") == std::string::npos) {
      sum += fingerprint_of_file(entry->path());
    }
  }
  return sum;
}

WallTime written_at(const std::string& file) {
  std::error_code ignored;
  return std::chrono::floor<Duration>(
      fs::file_time_type::clock::to_sys(fs::last_write_time(file, ignored)));
}

}  // namespace

std::uint64_t fingerprint_of_files(const std::vector<std::string>& paths) {
  std::uint64_t sum = 0;
  for (const std::string& path : paths) {
    glob_t found{};
    // A name with brackets in it is tried as it stands too.
    if (::glob(path.c_str(), GLOB_NOCHECK | GLOB_NOSORT, nullptr, &found) == 0) {
      for (std::size_t i = 0; i < found.gl_pathc; ++i) sum += fingerprint_under(found.gl_pathv[i]);
    }
    ::globfree(&found);
  }
  return sum;
}

// A file counts as this launch's only if its time falls in the moments since the launch.
void NewSaves::note_old(const std::vector<Checkpoint>& listed) {
  const WallTime now = wall_now();
  for (const Checkpoint& checkpoint : listed) {
    for (const std::string& file : checkpoint.files) {
      const WallTime written = written_at(file);
      if (written <= launched_ || written > now) old_.insert(versions_of({file}).front());
    }
  }
}

// A relaunch writes over a dead one's save file by file, and may move it aside.
bool NewSaves::has_old_part(const Checkpoint& checkpoint) const {
  return std::ranges::any_of(versions_of(checkpoint.entries),
                             [&](const std::string& version) { return old_.contains(version); });
}

std::vector<Checkpoint> NewSaves::take(const std::vector<Checkpoint>& listed, Writer writer) {
  if (!std::exchange(looked_, true)) note_old(listed);
  unsettled_ = false;
  std::map<std::string, Sighting> seen;
  std::multimap<WallTime, Checkpoint> settled;
  for (const Checkpoint& checkpoint : listed) {
    if (checkpoint.crash_dump || checkpoint.files.empty()) continue;
    Sighting& now = seen[checkpoint.path] = {versions_of(checkpoint.files)};
    const auto before = seen_.find(checkpoint.path);
    const bool same = before != seen_.end() && before->second.versions == now.versions;
    if (!same && writer == Writer::kMayGoOn) {
      unsettled_ = true;
      continue;
    }
    now.taken = true;
    if ((same && before->second.taken) || has_old_part(checkpoint)) continue;
    settled.emplace(written_at(checkpoint.files.front()), checkpoint);
  }
  seen_ = std::move(seen);
  std::vector<Checkpoint> saves;
  saves.reserve(settled.size());
  for (auto& [written, checkpoint] : settled) saves.push_back(std::move(checkpoint));
  return saves;
}

}  // namespace nanwatch
