#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resume/history.h"

// The result of a run's latest scan, as the text of one entry in the key-value store.
namespace nanwatch {

// It diverged, or a failure ended it after it had begun to train.
[[nodiscard]] inline bool needs_resuming(const Attempt& attempt) {
  return attempt.status == Status::kDiverged ||
         (attempt.failure && attempt.status != Status::kUnknown);
}

[[nodiscard]] inline std::string resume_key(const std::string& run) { return "resume/" + run; }

// What the advice depends on: it holds for every verdict that asks the same.
[[nodiscard]] std::string question_of(const Verdict& verdict);

// The entry that takes the place of `before`, whose latest scans it carries on.
[[nodiscard]] std::string advice_entry(const std::string& question, const ResumeAdvice& advice,
                                       const std::string& before);

// Every scan in the entry that can be told from that of a later save, whatever it was for.
[[nodiscard]] std::vector<ResumeAdvice::ScannedCheckpoint> stored_scans(const std::string& entry);

// Empty unless the verdict is of a diverged run, and the entry answers its question.
[[nodiscard]] std::optional<ResumeAdvice> stored_advice(const Verdict& verdict,
                                                        const std::string& entry);

// The copy that the entry offers, whatever question it answers.
[[nodiscard]] std::optional<RunHistory::Copy> stored_copy(const std::string& entry);

}  // namespace nanwatch
