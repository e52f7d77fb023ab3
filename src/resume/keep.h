#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/count/read_throttle.h"
#include "checkpoint/discover/checkpoint.h"
#include "checkpoint/formats/file_versions.h"

namespace nanwatch {

// Copies a checkpoint into a new folder under `keep_folder`, and returns the copy's path. A hard
// link would not do: trainers overwrite their files in place. The same checkpoint is copied once,
// and the folder appears only when it is whole.
//
// Empty when the files no longer match `versions`, which are from before the scan. Throws when
// the copy fails, or would not leave room for the trainer to save once more.
[[nodiscard]] std::optional<std::string> keep_checkpoint(const Checkpoint& checkpoint,
                                                         const FileVersions& versions,
                                                         const std::filesystem::path& keep_folder,
                                                         const std::string& run,
                                                         ReadThrottle& throttle);

}  // namespace nanwatch
