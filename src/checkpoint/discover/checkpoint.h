#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/formats/progress_mark.h"

namespace nanwatch {

// FOLDER/.nanwatch-held/ID/NAME is a hard link to what was saved as FOLDER/NAME.
inline constexpr std::string_view kHeldFolder = ".nanwatch-held";

// The files that a trainer saved at one moment.
struct Checkpoint {
  std::string path;  // What the trainer is given to resume: a file, a folder or a prefix.
  std::vector<std::string> entries;  // The files that readers start from.
  std::vector<std::string> files;    // All of them, sorted.
  ProgressMark mark;
  bool mark_is_sure = false;  // Stored or spelled out, rather than absent or a bare number.
  // With its fraction, from a state file beside the weights. Such a log may print no step.
  std::optional<double> epochs_done;
  bool crash_dump = false;
  std::string defect;  // Why it cannot be read, where the names of its files already show that.
  std::string lacks;   // A kind of file that a finished save has and it does not.
  std::filesystem::file_time_type written;  // When its first file was last modified.

  [[nodiscard]] std::uint64_t bytes() const;
  // Checkpoints of one run share it.
  [[nodiscard]] std::string folder() const;
  // Its name without the numbers: "checkpoint-#.pt".
  [[nodiscard]] std::string series_name() const;
};

enum class NamedFiles {
  kAreCheckpoints,  // Whatever they hold; and a path that does not exist is an Error.
  kMayBeLogs,       // Those that are not checkpoints are passed over, as are missing paths.
};

// Where a checkpoint's step and epoch may be taken from. Names are quicker, and safe in the daemon.
enum class MarksFrom { kHeaders, kNames };

// The checkpoints at or under files, folders, globs and bundle prefixes, oldest first. A named file
// brings the others of its checkpoint with it. Reads headers, but no tensor data.
[[nodiscard]] std::vector<Checkpoint> find_checkpoints(const std::vector<std::string>& paths,
                                                       NamedFiles named_files,
                                                       MarksFrom marks = MarksFrom::kHeaders);

// The same in no order, going by names alone: `mark` is a guess, and `written` and `lacks` are
// unset.
[[nodiscard]] std::vector<Checkpoint> list_checkpoints(const std::vector<std::string>& paths,
                                                       NamedFiles named_files);

// Whether `path` is a checkpoint's file or prefix, or a glob of only those, by name or content.
[[nodiscard]] bool names_checkpoint(const std::string& path);

}  // namespace nanwatch
