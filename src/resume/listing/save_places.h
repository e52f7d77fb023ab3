#pragma once

#include <set>
#include <string>
#include <vector>

#include "resume/history.h"
#include "resume/listing/listing.h"

namespace nanwatch {

// Says where among a run's records its checkpoints were saved. This is for showing them: whether
// one is safe to resume from is for placement.h, which errs towards "later".
//
// A file claims the line that announces it, so that no save is counted twice.
class SavePlaces {
 public:
  struct Unclaimed {
    std::string path;
    SavePlace place;
    bool late = false;  // It follows the onset.
  };

  // `verdict` must outlive this object.
  explicit SavePlaces(const Verdict& verdict);

  [[nodiscard]] const RunHistory& history() const { return history_; }

  // `files` are all that exist, oldest first.
  [[nodiscard]] SavePlace claim_for_file(const Checkpoint& file,
                                         const std::vector<Checkpoint>& files);
  // For one that is gone, and so is of the first attempt that saved it.
  [[nodiscard]] SavePlace claim_for_former_file(const Checkpoint& file);
  [[nodiscard]] std::vector<Unclaimed> unclaimed() const;

 private:
  [[nodiscard]] Position in_log_numbers(const Checkpoint& file) const;
  [[nodiscard]] Position within_epoch(const ProgressMark& mark) const;
  [[nodiscard]] bool may_have_saved(std::size_t attempt, const Position& at) const;
  [[nodiscard]] SavePlace place_of_line(std::size_t attempt, const SaveLine& line) const;
  SavePlace claim_line(std::size_t attempt, const SaveLine& line, const Checkpoint& file);
  SavePlace claim_position(std::size_t attempt, const Position& at);

  RunHistory history_;
  std::vector<const Attempt*> attempts_;  // As in the history.
  std::optional<std::int64_t> epoch_length_;
  std::int64_t interval_ = 1;  // The longest between two records.
  std::set<const SaveLine*> claimed_;
};

}  // namespace nanwatch
