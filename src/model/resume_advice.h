#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/position.h"
#include "util/enum_names.h"

namespace nanwatch {

// What scanning a diverged run's checkpoints adds to its verdict.
struct ResumeAdvice {
  enum class State { kNotScanned, kScanning, kDone };
  BOOST_DESCRIBE_NESTED_ENUM(State, kNotScanned, kScanning, kDone)

  struct Tensor {
    std::string name;
    std::int64_t nan = 0;
    std::int64_t inf = 0;
    std::int64_t values = 0;
  };

  struct ScannedCheckpoint {
    std::string path;
    std::string status;                 // As in `scan --json`.
    std::string objection;              // Why not to resume from it, by its content or the log.
    std::optional<std::int64_t> epoch;  // From the file or its name.
    std::optional<std::int64_t> step;
    std::int64_t damaged_tensors = 0;
    std::vector<Tensor> worst_tensors;  // A few, with at least one of each damaged part.
    // When it had been written, in ms of the file's own time, to tell it from a later save.
    std::optional<std::int64_t> written_ms;

    [[nodiscard]] bool is_of_same_save(const ScannedCheckpoint& other) const {
      return path == other.path && written_ms == other.written_ms;
    }
  };

  // A checkpoint saved after the last good record and before the first bad one.
  struct WindowCheckpoint {
    std::string path;
    Position position;  // In the log's own numbers; empty when they cannot be told.
  };

  State state = State::kNotScanned;
  std::optional<std::string> resume_from;
  int found = 0;                               // Checkpoints that exist.
  int scanned = 0;                             // Those that had to be looked at.
  int unusable = 0;                            // Those of them that cannot be resumed from.
  std::vector<ScannedCheckpoint> checkpoints;  // Oldest first.
  std::optional<WindowCheckpoint> last_sound;
  std::optional<WindowCheckpoint> first_damaged;
  std::optional<std::string> kept_from;  // The original, when `resume_from` is a copy.
  std::string problem;                   // What failed, or what weakens the advice.
};

}  // namespace nanwatch
