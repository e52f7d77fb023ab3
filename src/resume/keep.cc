#include "resume/keep.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cctype>

#include "util/error.h"
#include "util/fd.h"
#include "util/files.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

fs::path whole(const std::string& path) { return fs::absolute(path).lexically_normal(); }

// The deepest folder that holds the checkpoint's path and all its files.
fs::path root_of(const Checkpoint& checkpoint) {
  fs::path root = whole(checkpoint.path + "/../").parent_path();
  for (const std::string& file : checkpoint.files) {
    while (*whole(file).lexically_relative(root).begin() == "..") root = root.parent_path();
  }
  return root;
}

void copy_file(const std::string& from, const fs::path& to, ReadThrottle& throttle) {
  const auto failure = [&] {
    return Error("cannot copy {} to {}: {}", from, to.string(), errno_text());
  };
  fs::create_directories(to.parent_path());
  const Fd in(::open(from.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!in) throw failure();
  // No more open to others than the original.
  const auto mode = static_cast<mode_t>(fs::status(from).permissions() & fs::perms::all);
  const Fd out(::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!out) throw failure();
  // Where the file system can share blocks until one side writes, the copy is instant.
  if (::ioctl(out.get(), FICLONE, in.get()) != 0) {
    std::string block(std::size_t{1} << 20, '\0');
    while (const ssize_t got = ::read(in.get(), block.data(), block.size())) {
      if (got < 0 && errno == EINTR) continue;
      if (got < 0 || !write_all(out.get(), {block.data(), static_cast<std::size_t>(got)})) {
        throw failure();
      }
      throttle.wait_for(got);
    }
  }
  if (::fsync(out.get()) != 0) throw failure();
}

void check_room(const fs::path& folder, std::uint64_t bytes) {
  const std::uint64_t available = fs::space(folder).available;
  if (available / 2 < bytes) {
    throw Error("{} has {} MB free; a copy of {} MB wants twice that, to leave room for the job",
                folder.string(), available / 1000000, bytes / 1000000);
  }
}

}  // namespace

std::optional<std::string> keep_checkpoint(const Checkpoint& checkpoint,
                                           const FileVersions& versions,
                                           const fs::path& keep_folder, const std::string& run,
                                           ReadThrottle& throttle) {
  const std::string version =
      fmt::format("{} {}", whole(checkpoint.path).string(), fmt::join(versions, " "));
  std::string name =
      fmt::format("{}-{:016x}", run.substr(0, 100), std::hash<std::string>()(version));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  const fs::path root = root_of(checkpoint);
  const fs::path target = keep_folder / name;
  std::string kept = target / whole(checkpoint.path + "/").parent_path().lexically_relative(root);
  if (fs::exists(target)) return kept;

  fs::create_directories(keep_folder);
  // Hidden, so that no scan takes it for a checkpoint. One left by a killed copy is replaced.
  const fs::path draft = keep_folder / ('.' + name);
  fs::remove_all(draft);
  check_room(keep_folder, checkpoint.bytes());
  std::exception_ptr failure;
  try {
    for (const std::string& file : checkpoint.files) {
      copy_file(file, draft / whole(file).lexically_relative(root), throttle);
    }
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  // A file that was deleted once it was open has been copied whole. One that changed has not.
  const FileVersions now = versions_of(checkpoint.files);
  bool intact = true;
  for (std::size_t i = 0; i < now.size(); ++i) {
    intact &= now[i] == versions[i] || (!failure && now[i].empty());
  }
  if (failure || !intact) {
    fs::remove_all(draft);
    if (intact) std::rethrow_exception(failure);
    return std::nullopt;
  }
  fs::rename(draft, target);
  return kept;
}

}  // namespace nanwatch
