#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "checkpoint/discover/checkpoint.h"
#include "checkpoint/formats/file_versions.h"
#include "model/time.h"

namespace nanwatch {

// Changes whenever a file under these files, folders and globs is made, written or deleted. Hidden
// files count, since a save often begins as one, but nanwatch's own and logs do not.
[[nodiscard]] std::uint64_t fingerprint_of_files(const std::vector<std::string>& paths);

// Picks out the checkpoints that a launch saves, each once it has stopped changing.
class NewSaves {
 public:
  explicit NewSaves(WallTime launched) : launched_(launched) {}

  enum class Writer { kMayGoOn, kGone };
  // Give it all that is there at each look. What it returns is in the order of saving.
  [[nodiscard]] std::vector<Checkpoint> take(const std::vector<Checkpoint>& listed, Writer writer);

  // Something has changed since the look before, and waits for the next.
  [[nodiscard]] bool unsettled() const { return unsettled_; }
  // The first look found something that this launch did not write.
  [[nodiscard]] bool has_old() const { return !old_.empty(); }

 private:
  struct Sighting {
    FileVersions versions;
    bool taken = false;
  };

  void note_old(const std::vector<Checkpoint>& listed);
  [[nodiscard]] bool has_old_part(const Checkpoint& checkpoint) const;

  WallTime launched_;
  bool looked_ = false;
  bool unsettled_ = false;
  std::map<std::string, Sighting> seen_;  // By path.
  std::set<std::string> old_;  // The versions of files, which a rename leaves as they are.
};

}  // namespace nanwatch
