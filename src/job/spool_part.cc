#include "job/spool_part.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "util/files.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLaunch = "launch";

// "launch001/part0001.log" and so on, oldest first, with their sizes.
std::map<std::string, std::uint64_t> parts_in(const fs::path& folder) {
  std::map<std::string, std::uint64_t> parts;
  std::error_code problem;
  for (fs::recursive_directory_iterator entry(folder, problem), end; entry != end;
       entry.increment(problem)) {
    const std::string name = entry->path().lexically_relative(folder);
    const std::uint64_t size = entry->file_size(problem);
    if (!problem && name.starts_with(kLaunch) && name.ends_with(".log")) parts[name] = size;
  }
  return parts;
}

Fd create_with_folders(const fs::path& path) {
  std::error_code ignored;  // The open then fails, and says why.
  fs::create_directories(path.parent_path(), ignored);
  return Fd(::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
}

}  // namespace

SpoolPart::SpoolPart(fs::path path) : path_(std::move(path)), file_(create_with_folders(path_)) {
  // After a truncation, a write at the old offset would leave a hole and hide it.
  if (file_) ::fcntl(file_.get(), F_SETFL, O_APPEND);
}

bool SpoolPart::append(std::string_view lines) {
  if (write_all(file_.get(), lines)) {
    size_ += lines.size();
    return true;
  }
  const int code = errno;
  std::ignore = ::ftruncate(file_.get(), static_cast<off_t>(size_));
  errno = code;
  return false;
}

SpoolPart::Condition SpoolPart::condition() const {
  struct stat own{};
  // On NFS, a file that another host has deleted cannot be read back either.
  if (::fstat(file_.get(), &own) != 0 || static_cast<std::uint64_t>(own.st_size) < size_) {
    return Condition::kTruncated;
  }
  const auto is_own = [&](const fs::path& path) {
    struct stat found{};
    // NFS renames a deleted file that is still open to .nfsXXXX.
    return !path.filename().string().starts_with('.') && ::stat(path.c_str(), &found) == 0 &&
           found.st_dev == own.st_dev && found.st_ino == own.st_ino;
  };
  if (is_own(path_)) return Condition::kIntact;
  std::error_code problem;
  for (fs::directory_iterator entry(path_.parent_path(), problem), end; entry != end;
       entry.increment(problem)) {
    if (is_own(entry->path())) return Condition::kIntact;
  }
  return Condition::kMissing;
}

bool SpoolPart::restore() {
  // Under a hidden name at first: the watcher would take half a copy for a truncation.
  const fs::path draft = path_.parent_path() / ".restoring";
  Fd copy = create_with_folders(draft);
  off_t copied = 0;
  while (copy && static_cast<std::uint64_t>(copied) < size_) {
    if (::sendfile(copy.get(), file_.get(), &copied, size_ - copied) <= 0) copy.close();
  }
  if (!copy || ::rename(draft.c_str(), path_.c_str()) != 0) {
    const int code = errno;
    ::unlink(draft.c_str());
    errno = code;
    return false;
  }
  ::fcntl(copy.get(), F_SETFL, O_APPEND);
  file_ = std::move(copy);
  return true;
}

std::string next_launch(const fs::path& folder) {
  long last = 0;
  for (const auto& [name, size] : parts_in(folder)) {
    last = std::max(last, std::strtol(name.c_str() + kLaunch.size(), nullptr, 10));
  }
  return fmt::format("{}{:03}", kLaunch, last + 1);
}

void delete_oldest_parts(const fs::path& folder, std::uint64_t allowed) {
  const auto parts = parts_in(folder);
  std::uint64_t total = 0;
  for (const auto& [name, size] : parts) total += size;
  for (const auto& [name, size] : parts) {
    if (total <= allowed) return;
    ::unlink((folder / name).c_str());
    ::rmdir((folder / name).parent_path().c_str());  // If that was its last.
    total -= size;
  }
}

}  // namespace nanwatch
