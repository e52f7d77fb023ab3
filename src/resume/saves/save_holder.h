#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/formats/file_versions.h"
#include "resume/held.h"
#include "resume/history.h"
#include "resume/inspection.h"

namespace nanwatch {

// Keeps the checkpoint that a divergence would be resumed from out of reach of the trainer's
// clean-up. An onset is known only long after it happened, so every save is linked at once, and is
// let go when a later one has proved sound and a good record has followed that.
class SaveHolder {
 public:
  using FreeBytes = std::function<std::uint64_t(const std::filesystem::path&)>;

  // `given` are the run's paths.
  SaveHolder(std::vector<std::string> given, FreeBytes free_bytes)
      : given_(std::move(given)), free_bytes_(std::move(free_bytes)) {}

  // What earlier launches held, and the checkpoint that this one would fall back on. They are let
  // go once it has a good one of its own.
  void inherit(std::vector<std::filesystem::path> folders);
  void inherit(const Checkpoint& checkpoint);

  // Links a new save. Returns a path to read it by, which also names it in settle().
  [[nodiscard]] std::string add(const Checkpoint& checkpoint);
  // `found` is empty for a save that was never read.
  void settle(const std::string& path, const std::optional<Inspection>& found);

  // Lets go of what is no longer needed, or takes the room of the job's next save. `history` is
  // null while this launch has no records.
  void tidy(const RunHistory* history);

  enum class Need { kNone, kMayResume };
  // The job has ended. With kMayResume, what has lost its original stays.
  void finish(Need need);

  [[nodiscard]] bool holds() const;
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Save {
    Checkpoint checkpoint;
    HeldCheckpoint held;
    FileVersions versions;
    bool sound = false;  // Or else not read yet.
  };

  void release_if(const std::function<bool(const Save&)>& unwanted);
  void keep_the_last_good(const RunHistory* history);
  void leave_room();

  std::vector<std::string> given_;
  FreeBytes free_bytes_;
  std::list<Save> saves_;  // Oldest first.
  std::vector<std::filesystem::path> inherited_;
  std::uint64_t largest_save_ = 0;
  std::string problem_;
};

}  // namespace nanwatch
