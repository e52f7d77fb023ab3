#pragma once

#include <optional>
#include <string>

#include "model/position.h"
#include "model/time.h"

namespace nanwatch {

// What a bound job has been seen to do to the files under its paths, logs aside.
struct FolderSurvey {
  // A checkpoint that this launch wrote.
  struct Save {
    std::string path;
    Position position;   // In the checkpoint's own numbers.
    WallTime seen;       // When it was first found whole.
    std::string damage;  // "8 of 8 tensors hold NaN"
  };
  // Saves in a row, each at a later position, whose weights training has made non-finite.
  struct Ruin {
    std::optional<Save> sound;  // The one before them.
    Save first;
    Save last;
  };

  std::optional<WallTime> looked;  // When the latest finished look began.
  WallTime changed;                // When a look last found that some file had.
  bool has_folder = false;         // There is somewhere to look.
  bool scans = false;              // New checkpoints are read.
  bool has_checkpoints = false;    // Of any launch.
  std::optional<Ruin> ruin;
  bool holds = false;    // The last good checkpoint has a hard link.
  std::string not_held;  // Or why it has none, though that was asked for.
};

}  // namespace nanwatch
