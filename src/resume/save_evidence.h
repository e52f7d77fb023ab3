#pragma once

#include <optional>

#include "checkpoint/discover/checkpoint.h"
#include "resume/history.h"

namespace nanwatch {

// What says when one checkpoint was saved.
struct SaveEvidence {
  ProgressMark mark;
  const SaveLine* line = nullptr;  // In the history. Null when no log announces the checkpoint.
  std::size_t attempt = 0;         // The index of the one that printed `line`.
};

// A name that is written again and again holds what its latest line announced, unless the step in
// the file shows it to be the copy of an earlier save, or a later save that no line announces.
[[nodiscard]] SaveEvidence evidence_of(const Checkpoint& checkpoint, const RunHistory& history);

// In the log's own numbers, of which `any_record` shows the kind. Empty when they cannot be told.
[[nodiscard]] Position exact_position(const SaveEvidence& save, const Position& any_record);

// Whether it was saved no later than the record at `limit`; empty when nothing says. True is
// certain, while false may only mean that the two count steps differently.
[[nodiscard]] std::optional<bool> saved_by(const SaveEvidence& save, const Position& limit);

[[nodiscard]] bool saved_before_onset(const SaveEvidence& save, const Position& onset);

}  // namespace nanwatch
