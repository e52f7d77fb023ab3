#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/discover/checkpoint.h"
#include "model/verdict.h"

// Every checkpoint of a run, with who saved it, when, and what is known of its content.
namespace nanwatch {

// What is known of a run's checkpoints besides its verdict.
struct CheckpointFacts {
  // Oldest first. Empty when nobody has looked, which is not the same as there being none.
  std::optional<std::vector<Checkpoint>> files;
  // Scans other than the verdict's own. Their files may have been deleted or replaced since.
  std::vector<ResumeAdvice::ScannedCheckpoint> scans;
};

// A place among one attempt's records.
struct SavePlace {
  enum class Fit { kAt, kAfter, kBefore };

  int attempt = 0;  // Its number; 0 when the logs do not say.
  Position at;      // In the log's numbers. With only a whole epoch, the end of that one.
  Fit fit = Fit::kAt;
  std::int64_t line = 0;  // Of the line that announces it, if one does.
};

struct ListedCheckpoint {
  enum class State {
    kChosen,
    kUsable,
    kUnusable,
    kLate,  // Not scanned, but the logs rule it out.
    kNotScanned
  };
  BOOST_DESCRIBE_NESTED_ENUM(State, kChosen, kUsable, kUnusable, kLate, kNotScanned)
  enum class Presence {
    kThere,
    kDeleted,   // Since its scan.
    kReplaced,  // Likewise, by a later save.
    kOnlyInLog
  };
  BOOST_DESCRIBE_NESTED_ENUM(Presence, kThere, kDeleted, kReplaced, kOnlyInLog)

  std::string path;  // May be empty for one that is only in a log.
  ProgressMark mark;
  SavePlace place;
  State state = State::kNotScanned;
  Presence presence = Presence::kThere;
  std::string objection;
  std::optional<ResumeAdvice::ScannedCheckpoint> scan;
};

// Each save once, by attempt. An attempt has its files first, oldest first. Does no I/O, but its
// cost is the number of files times that of save lines.
[[nodiscard]] std::vector<ListedCheckpoint> checkpoint_listing(const Verdict& verdict,
                                                               const CheckpointFacts& facts);

}  // namespace nanwatch
