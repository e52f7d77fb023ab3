#pragma once

#include <boost/describe/class.hpp>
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
    std::vector<SaveLine> saves;
    Position first;
    bool finished = false;
    // It went on from weights that an earlier attempt had ruined, and its loss never came back.
    // Whatever its own status, it counts as diverged, with no `safe` record.
    bool inherited_trouble = false;
    std::optional<std::int64_t> safe_global_step;  // As in the verdict.
    bool steps_restart = false;                    // With each epoch.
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
BOOST_DESCRIBE_STRUCT(RunHistory::Attempt, (),
                      (diverged, safe, onset, furthest, saves, first, finished, inherited_trouble,
                       safe_global_step, steps_restart))
BOOST_DESCRIBE_STRUCT(RunHistory::Copy, (), (path, original))
BOOST_DESCRIBE_STRUCT(RunHistory, (),
                      (run, step_word, paths, bases, folders, attempts, kept, read_at))

[[nodiscard]] RunHistory history_of(const Verdict& verdict, std::vector<std::string> paths);

// Binary, since paths need not be UTF-8.
[[nodiscard]] std::string encode(const RunHistory& history);
// Throws for anything that encode() did not write.
[[nodiscard]] RunHistory decode_history(const std::string& bytes);

}  // namespace nanwatch
