#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace nanwatch {

// The whole of a file that is expected to be small. Throws when it cannot be read or is longer
// than `limit` bytes.
[[nodiscard]] std::string read_small_file(const std::filesystem::path& path, std::size_t limit);

// Writes beside `path` and renames, so that a reader sees the old content or the new. Throws.
void replace_file(const std::filesystem::path& path, std::string_view content);

// Writes all of `bytes`, through short writes and signals. False, with errno set, on failure.
bool write_all(int fd, std::string_view bytes);

}  // namespace nanwatch
