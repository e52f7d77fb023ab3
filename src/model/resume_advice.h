#pragma once

#include <optional>
#include <string>

#include "util/json.h"

namespace nanwatch {

// What scanning a diverged run's checkpoints adds to its verdict.
struct ResumeAdvice {
  enum class State { kNotScanned, kScanning, kDone };

  State state = State::kNotScanned;
  std::optional<std::string> resume_from;
  int scanned = 0;   // Checkpoints looked at.
  int unusable = 0;  // Those of them that cannot be resumed from.
};

// Sets "checkpoints", "resume_from" and whatever else the scan implies in a verdict's JSON.
void add_resume_json(const ResumeAdvice& advice, Json& verdict);

}  // namespace nanwatch
