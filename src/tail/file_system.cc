#include "tail/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "util/error.h"
#include "util/fd.h"

namespace nanwatch {
namespace {

FileInfo info_of(const struct stat& status) {
  const FileKind kind = S_ISREG(status.st_mode)    ? FileKind::kFile
                        : S_ISDIR(status.st_mode)  ? FileKind::kFolder
                        : S_ISFIFO(status.st_mode) ? FileKind::kPipe
                                                   : FileKind::kOther;
  FileInfo info{kind, status.st_dev, status.st_ino, status.st_size};
  if (kind != FileKind::kPipe) {
    info.modified.emplace(
        std::chrono::seconds(status.st_mtim.tv_sec) +
        std::chrono::floor<Duration>(std::chrono::nanoseconds(status.st_mtim.tv_nsec)));
  }
  return info;
}

class PosixFile : public OpenFile {
 public:
  explicit PosixFile(Fd fd) : fd_(std::move(fd)) {}

  FileInfo info() override {
    struct stat status{};
    if (::fstat(fd_.get(), &status) != 0) throw Error("{}", errno_text());
    size_ = status.st_size;
    return info_of(status);
  }

  // pread, because a mapped file that shrinks raises SIGBUS.
  std::size_t read_at(std::int64_t offset, std::span<char> buffer) override {
    std::size_t filled = 0;
    while (filled < buffer.size()) {
      const ssize_t got = ::pread(fd_.get(), buffer.data() + filled, buffer.size() - filled,
                                  offset + static_cast<std::int64_t>(filled));
      if (got == 0) break;
      if (got < 0 && errno != EINTR) throw Error("{}", errno_text());
      if (got > 0) filled += got;
      // A short read that ends where the file was just said to end needs no second call.
      if (got > 0 && offset + static_cast<std::int64_t>(filled) == size_) break;
    }
    return filled;
  }

 private:
  Fd fd_;
  std::int64_t size_ = -1;
};

}  // namespace

std::unique_ptr<OpenFile> FileSystem::open(const std::string& path) {
  static std::atomic<bool> owns_files = true;
  // Each read of a log that has grown would write its inode. Only its owner may prevent that.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  Fd fd(::open(path.c_str(), kFlags | (owns_files ? O_NOATIME : 0)));
  if (!fd && errno == EPERM) {
    owns_files = false;
    fd = Fd(::open(path.c_str(), kFlags));
  }
  if (fd) return std::make_unique<PosixFile>(std::move(fd));
  if (errno == ENOENT || errno == ENOTDIR) return nullptr;
  throw Error("{}", errno_text());
}

std::optional<FileInfo> FileSystem::stat(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return info_of(status);
}

std::vector<FileSystem::Child> FileSystem::list(const std::string& folder) {
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> dir(::opendir(folder.c_str()));
  if (!dir) throw Error("{}", errno_text());
  std::vector<Child> children;
  while (const dirent* entry = ::readdir(dir.get())) {
    Child child{.name = entry->d_name, .inode = entry->d_ino};
    if (child.name == "." || child.name == "..") continue;
    if (entry->d_type == DT_REG) child.kind = FileKind::kFile;
    if (entry->d_type == DT_DIR) child.kind = FileKind::kFolder;
    struct stat status{};
    if (entry->d_type == DT_UNKNOWN &&
        ::fstatat(::dirfd(dir.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      child.kind = info_of(status).kind;
    }
    if ((entry->d_type == DT_LNK || S_ISLNK(status.st_mode)) &&
        ::fstatat(::dirfd(dir.get()), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode)) {
      child.kind = FileKind::kFile;
    }
    children.push_back(std::move(child));
  }
  return children;
}

std::vector<std::string> FileSystem::glob(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (::glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  ::globfree(&found);
  return paths;
}

bool FileSystem::is_network(const std::string& path) {
  // NFS, Lustre, GPFS, BeeGFS, Ceph, CIFS, SMB2, FUSE, Panasas, AFS, 9p and Weka.
  constexpr std::array<std::uint32_t, 12> kTypes = {0x6969,     0x0BD00BD0, 0x47504653, 0x19830326,
                                                    0x00C36400, 0xFF534D42, 0xFE534D42, 0x65735546,
                                                    0xAAD7AAEA, 0x5346414F, 0x01021997, 0x18031977};
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 &&
         std::ranges::find(kTypes, static_cast<std::uint32_t>(status.f_type)) != kTypes.end();
}

}  // namespace nanwatch
