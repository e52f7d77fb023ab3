#include "job/disk_room.h"

#include <algorithm>

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kLeastFree = 1 << 30;
constexpr std::uint64_t kFreePerOwnByte = 10;

std::uint64_t bytes_in(const fs::path& folder) {
  std::uint64_t total = 0;
  std::error_code problem;
  for (fs::recursive_directory_iterator entry(folder, problem), end; entry != end;
       entry.increment(problem)) {
    const std::uint64_t size = entry->file_size(problem);
    if (!problem) total += size;
  }
  return total;
}

}  // namespace

std::optional<std::uint64_t> free_bytes_on_disk(const fs::path& folder) {
  std::error_code problem;
  const fs::space_info space = fs::space(folder, problem);
  // Some FUSE file systems report a size of nothing.
  if (problem || space.capacity == 0) return std::nullopt;
  return space.available;
}

bool leaves_room(const fs::path& folder, const FreeBytes& free_bytes) {
  const std::optional<std::uint64_t> free = free_bytes(folder);
  return !free || *free >= std::max(kLeastFree, kFreePerOwnByte * bytes_in(folder));
}

}  // namespace nanwatch
