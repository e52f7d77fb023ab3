#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "util/fd.h"

namespace nanwatch {

// One file of a spool, such as launch001/part0001.log. It stays open, so its bytes outlast a
// deletion. A method that returns false has set errno.
class SpoolPart {
 public:
  enum class Condition { kIntact, kMissing, kTruncated };

  // Makes the file and its folders. Test the result as a bool.
  explicit SpoolPart(std::filesystem::path path);

  explicit operator bool() const { return static_cast<bool>(file_); }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  // Writes all or nothing, because a line cut short would read as other numbers.
  [[nodiscard]] bool append(std::string_view lines);

  // A file that was only renamed inside its folder is intact, since the watcher follows that.
  [[nodiscard]] Condition condition() const;
  // Puts the same bytes at the same path, where the watcher goes on from the byte it had reached.
  [[nodiscard]] bool restore();

 private:
  std::filesystem::path path_;
  Fd file_;
  std::uint64_t size_ = 0;
};

// The name of this launch's own folder inside `folder`: "launch002" after one earlier launch.
[[nodiscard]] std::string next_launch(const std::filesystem::path& folder);

// Deletes the oldest parts in `folder`, of any launch, until at most `allowed` bytes are left.
void delete_oldest_parts(const std::filesystem::path& folder, std::uint64_t allowed);

}  // namespace nanwatch
