#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "util/duration.h"

namespace nanwatch {

enum class FileKind : std::uint8_t { kFile, kFolder, kPipe, kOther };

struct FileInfo {
  FileKind kind = FileKind::kOther;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;  // A hint: a network file system may have cached it.
  std::optional<std::chrono::sys_time<Duration>> modified;  // Empty for a pipe.
};

class OpenFile {
 public:
  virtual ~OpenFile() = default;
  [[nodiscard]] virtual FileInfo info() = 0;
  // Fills `buffer` unless the file ends first, and returns the count. Throws Error.
  [[nodiscard]] virtual std::size_t read_at(std::int64_t offset, std::span<char> buffer) = 0;
};

// Every access to a log goes through here, so that tests can make it fail, lie or hang. Calls come
// from several threads at once, and any may block for ever.
class FileSystem {
 public:
  struct Child {
    std::string name;
    FileKind kind = FileKind::kOther;  // A link to a folder is kOther.
    std::uint64_t inode = 0;
  };

  virtual ~FileSystem() = default;

  // Null when there is no such file. Throws Error for other failures.
  [[nodiscard]] virtual std::unique_ptr<OpenFile> open(const std::string& path);
  [[nodiscard]] virtual std::optional<FileInfo> stat(const std::string& path);
  // Throws Error.
  [[nodiscard]] virtual std::vector<Child> list(const std::string& folder);
  [[nodiscard]] virtual std::vector<std::string> glob(const std::string& pattern);
  // Whether other hosts may write there: NFS, Lustre, GPFS and the like.
  [[nodiscard]] virtual bool is_network(const std::string& path);
};

}  // namespace nanwatch
