#pragma once

#include <string_view>
#include <vector>

#include "detect/piece.h"

namespace nanwatch {

// Gives each piece without records to the launch that it overlaps, or else the latest. One that is
// clearly of a launch of its own becomes that launch if it has a non-finite message.
void place_bystanders(const std::vector<Piece>& pieces, std::string_view format,
                      std::vector<Launch>& launches);

// Whether the note counts in a run of this format.
[[nodiscard]] inline bool applies(const Note& note, std::string_view format) {
  return note.format.empty() || note.format == format;
}

[[nodiscard]] inline bool is_nonfinite(const Note& note) {
  return note.kind == MessageKind::kNonfinite || note.kind == MessageKind::kFatal;
}

}  // namespace nanwatch
