#include "checkpoint/formats/file_versions.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "util/fd.h"

namespace nanwatch {

FileVersions versions_of(const std::vector<std::string>& files) {
  FileVersions versions(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    // Opened, because NFS refreshes a file's attributes only then.
    const Fd fd(::open(files[i].c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!fd || ::fstat(fd.get(), &status) != 0) continue;
    versions[i] =
        fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }
  return versions;
}

}  // namespace nanwatch
