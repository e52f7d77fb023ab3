#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "checkpoint/discover/checkpoint.h"

// Hard links that outlast a trainer's clean-up. They take no time to make, and no room until the
// original is deleted. They lie beside the checkpoint, which puts them on its file system and lets
// any later command find them.
namespace nanwatch {

struct HeldCheckpoint {
  std::filesystem::path folder;    // Holds all of it and nothing else.
  std::string path;                // As Checkpoint::path.
  std::vector<std::string> files;  // In the order of the original's.
};

// Throws, and leaves nothing behind, when a link cannot be made.
[[nodiscard]] HeldCheckpoint hold_checkpoint(const Checkpoint& checkpoint);

// Takes a HeldCheckpoint::folder. Anything else is left alone.
void release_held(const std::filesystem::path& folder);

// Every HeldCheckpoint::folder beside these checkpoints or directly under these paths.
[[nodiscard]] std::vector<std::filesystem::path> held_folders(
    const std::vector<Checkpoint>& checkpoints, const std::vector<std::string>& paths);

// Whether some file in it has no other name left.
[[nodiscard]] bool outlives_original(const std::filesystem::path& folder);

// Where a held checkpoint was saved. Empty for any other.
[[nodiscard]] std::string original_of(const std::string& path);

}  // namespace nanwatch
