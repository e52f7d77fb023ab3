#pragma once

#include <filesystem>
#include <vector>

#include "checkpoint/discover/checkpoint.h"

namespace nanwatch {

// The checkpoints that the files of one folder make up. An empty path is the current folder.
[[nodiscard]] std::vector<Checkpoint> checkpoints_beside(const std::filesystem::path& folder);

// The same for a folder and those below it, where a whole folder can be one checkpoint. Links to
// folders are not followed.
[[nodiscard]] std::vector<Checkpoint> checkpoints_under(const std::filesystem::path& folder);

// The last name in a folder's path, also for "." and "exp/".
[[nodiscard]] std::string folder_name(const std::filesystem::path& folder);

}  // namespace nanwatch
