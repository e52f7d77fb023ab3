#pragma once

#include <filesystem>

#include "checkpoint/formats/byte_source.h"
#include "util/error.h"

namespace nanwatch {

// Runs `read` on another file of the checkpoint, and names that file in a failure.
template <typename Read>
auto from_shard(const std::filesystem::path& path, const Read& read) {
  try {
    FileSource shard(path);
    return read(shard);
  } catch (const Error& problem) {
    throw Error("{}: {}", path.filename().string(), problem.what());
  }
}

}  // namespace nanwatch
