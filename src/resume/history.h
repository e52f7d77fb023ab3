#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/verdict.h"

namespace nanwatch {

// All that the choice of a checkpoint needs from a run's logs. It goes to another process whole.
struct RunHistory {
  struct Attempt {
    bool diverged = false;
    // The last record that vouches for what was saved before it. Empty when there is none.
    std::optional<Position> safe;
    Position onset;
    Position furthest;
    std::vector<SaveLine> saves;  // Without `line` and `time`.
  };

  // A copy that an earlier scan of the run kept. Its original may be gone by now.
  struct Copy {
    std::string path;
    std::string original;
  };

  std::string run;
  std::string step_word;
  std::vector<std::string> paths;    // As the user gave them.
  std::vector<std::string> bases;    // What a relative path in a log may start from, best first.
  std::vector<std::string> folders;  // Where the logs say that checkpoints go.
  std::vector<Attempt> attempts;     // Oldest first.
  std::optional<Copy> kept;
  std::optional<WallTime> read_at;  // Set while the job may still be saving.
};

[[nodiscard]] RunHistory history_of(const Verdict& verdict, std::vector<std::string> paths);

// Binary, since paths need not be UTF-8.
[[nodiscard]] std::string encode(const RunHistory& history);
// Throws for anything that encode() did not write.
[[nodiscard]] RunHistory decode_history(const std::string& bytes);

}  // namespace nanwatch
