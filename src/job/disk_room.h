#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

namespace nanwatch {

// What this user may still write on the disk of a folder. Empty when that cannot be told.
using FreeBytes = std::function<std::optional<std::uint64_t>(const std::filesystem::path&)>;

// Asks the file system, which takes a project's quota into account, but not a user's.
[[nodiscard]] std::optional<std::uint64_t> free_bytes_on_disk(const std::filesystem::path& folder);

// Whether nanwatch may keep files in `folder`. The job's own saves come first, so the disk must
// have a gigabyte free, and ten times as much as the folder holds.
[[nodiscard]] bool leaves_room(const std::filesystem::path& folder, const FreeBytes& free_bytes);

}  // namespace nanwatch
