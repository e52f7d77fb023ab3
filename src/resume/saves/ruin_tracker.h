#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/folder_survey.h"
#include "resume/inspection.h"

namespace nanwatch {

// Tells from one launch's checkpoints whether training has ruined the weights. Some models hold a
// few NaNs by design, so it takes a sound save of the same series before, or damage to most values.
// It does no I/O.
class RuinTracker {
 public:
  // In the order in which they were saved.
  void observe(const Checkpoint& checkpoint, const Inspection& found, WallTime seen);

  [[nodiscard]] const std::optional<FolderSurvey::Ruin>& ruin() const { return ruin_; }

 private:
  std::map<std::string, FolderSurvey::Save> last_sound_;  // By series.
  std::optional<FolderSurvey::Ruin> ruin_;
  std::string ruined_series_;
};

// The same for the saves that follow each other under like names in one folder.
[[nodiscard]] std::string series_key(const Checkpoint& checkpoint);

}  // namespace nanwatch
