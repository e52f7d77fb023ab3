#include "util/files.h"

#include <fcntl.h>

#include <array>

#include "util/error.h"
#include "util/fd.h"

namespace nanwatch {

std::string read_small_file(const std::filesystem::path& path, std::size_t limit) {
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) throw Error("cannot read {}: {}", path.string(), errno_text());
  std::string content;
  std::array<char, 16384> buffer{};
  while (true) {
    const ssize_t got = ::read(fd.get(), buffer.data(), buffer.size());
    if (got == 0) return content;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error("cannot read {}: {}", path.string(), errno_text());
    content.append(buffer.data(), got);
    if (content.size() > limit) {
      throw Error("{} is longer than the limit of {} bytes", path.string(), limit);
    }
  }
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const std::string draft = fmt::format("{}.{}.tmp", path.string(), ::getpid());
  const Fd fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (fd && write_all(fd.get(), content) && ::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string reason = errno_text();
  ::unlink(draft.c_str());
  throw Error("cannot write {}: {}", path.string(), reason);
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = ::write(fd, bytes.data(), bytes.size());
    if (wrote < 0 && errno == EINTR) continue;
    if (wrote < 0) return false;
    bytes.remove_prefix(wrote);
  }
  return true;
}

}  // namespace nanwatch
