#pragma once

#include <vector>

#include "checkpoint/discover/checkpoint.h"
#include "resume/history.h"

namespace nanwatch {

// A run's checkpoints, oldest first: those under its paths and, unless a save line names one of
// those, the ones in the folders that its logs mention. A kept copy is among them, and so is a
// held one whose original is gone.
[[nodiscard]] std::vector<Checkpoint> locate_checkpoints(const RunHistory& history,
                                                         MarksFrom marks = MarksFrom::kHeaders);

// Where the run may save: its paths, and what lies in the folders that its logs mention.
[[nodiscard]] std::vector<std::string> checkpoint_places(const RunHistory& history);

// Whether the line announces this checkpoint. Folders are not compared, since runs get moved.
[[nodiscard]] bool announces(const SaveLine& save, const Checkpoint& checkpoint);

// Whether its name, like last.pt, has no number: a trainer writes such a name again and again.
[[nodiscard]] bool has_reusable_name(const Checkpoint& checkpoint);

}  // namespace nanwatch
