#include "resume/placement.h"

#include <fmt/core.h>

#include <map>

#include "resume/later_saves.h"
#include "resume/save_evidence.h"

namespace nanwatch {
namespace {

using When = SaveTiming::When;

// An attempt that was bad from its first record can only have been resumed from an earlier one's.
std::optional<Position> safe_position(const RunHistory& history, std::size_t attempt) {
  for (std::size_t i = attempt + 1; i-- > 0;) {
    if (history.attempts[i].safe) return history.attempts[i].safe;
  }
  return std::nullopt;
}

// Whether it was saved by the last sound record, as far as one diverged attempt is concerned.
std::optional<bool> in_time_for(std::size_t diverged, const SaveEvidence& save,
                                const RunHistory& history) {
  const RunHistory::Attempt& attempt = history.attempts[diverged];
  if (save.mark.step && save.mark.step <= attempt.safe_global_step) return true;
  if (attempt.safe) return saved_by(save, *attempt.safe);
  // With no good record of its own, it has spoilt all that it can have saved.
  const bool its_own = save.line != nullptr ? save.attempt == diverged
                                            : !saved_by(save, attempt.first).value_or(true) &&
                                                  saved_by(save, attempt.furthest).value_or(false);
  const std::optional<Position> safe = safe_position(history, diverged);
  return safe && !its_own ? saved_by(save, *safe) : false;
}

// For a save that is not known to be in time for the attempt with the index `diverged`.
SaveTiming suspect_timing(std::size_t diverged, const SaveEvidence& save,
                          const RunHistory& history) {
  const RunHistory::Attempt& attempt = history.attempts[diverged];
  const Position position = exact_position(save, attempt.furthest);
  const std::optional<Position> safe = safe_position(history, diverged);
  const bool announced_here = save.line != nullptr && save.attempt == diverged;
  if (!safe && !announced_here && saved_by(save, attempt.onset).value_or(true)) {
    return {When::kUnvouched, position};
  }
  if (!in_time_for(diverged, save, history).has_value()) {
    return {When::kUnknown, position, "neither it nor a log says when it was saved"};
  }
  if (attempt.inherited_trouble) {
    return {When::kLate, position, "saved by an attempt that went on from diverged weights"};
  }
  const bool latest = diverged + 1 == history.attempts.size();
  const bool in_window =
      latest && (save.line == nullptr || announced_here) && saved_before_onset(save, attempt.onset);
  return {in_window ? When::kInWindow : When::kLate, position,
          safe ? fmt::format("not known to have been saved by {}, the last sound record{}",
                             position_text(*safe, history.step_word),
                             latest ? "" : " before an earlier attempt diverged")
               : "saved by an attempt that has no good record"};
}

// The line says who saved it, so only that attempt and its successor can condemn it.
SaveTiming announced_timing(const SaveEvidence& save, const RunHistory& history) {
  const RunHistory::Attempt& author = history.attempts[save.attempt];
  const std::size_t next = save.attempt + 1;
  if (author.diverged) {
    if (in_time_for(save.attempt, save, history) != true)
      return suspect_timing(save.attempt, save, history);
  } else if (next < history.attempts.size() && history.attempts[next].diverged &&
             !history.attempts[next].safe && !saved_by(save, author.furthest).value_or(false)) {
    return suspect_timing(next, save, history);  // No good record has followed it.
  }
  return {When::kSafe, exact_position(save, author.furthest)};
}

// Any diverged attempt may have saved it, so it has to be cleared of each. `next_safe` is the next
// safe checkpoint in its folder: what was saved before one that is in time is in time too.
SaveTiming unannounced_timing(const Checkpoint& checkpoint, const SaveEvidence* next_safe,
                              const RunHistory& history, const LaterSaves& later_saves) {
  const SaveEvidence save{checkpoint.mark};
  SaveTiming timing{When::kSafe, exact_position(save, history.attempts.back().furthest)};
  for (std::size_t index = 0; index < history.attempts.size(); ++index) {
    const RunHistory::Attempt& attempt = history.attempts[index];
    if (!attempt.diverged || in_time_for(index, save, history) == true ||
        (next_safe != nullptr && attempt.safe && saved_by(*next_safe, *attempt.safe) == true) ||
        later_saves.saved_after(index, checkpoint)) {
      continue;
    }
    timing = suspect_timing(index, save, history);
    if (timing.when != When::kUnvouched) break;
  }
  const RunHistory::Attempt& latest = history.attempts.back();
  if (timing.when == When::kUnvouched && (latest.safe || !latest.diverged))
    timing.when = When::kSafe;
  return timing;
}

}  // namespace

std::vector<SaveTiming> place_checkpoints(const std::vector<Checkpoint>& checkpoints,
                                          const RunHistory& history) {
  std::vector<SaveTiming> timings(checkpoints.size(), {When::kSafe});
  if (history.attempts.empty()) return timings;
  const LaterSaves later_saves(checkpoints, history);
  std::map<std::string, SaveEvidence> next_safe;  // By folder.
  for (std::size_t i = checkpoints.size(); i-- > 0;) {
    const Checkpoint& checkpoint = checkpoints[i];
    const SaveEvidence save = evidence_of(checkpoint, history);
    const bool in_series = !checkpoint.crash_dump && checkpoint.mark.step;
    const auto next = in_series ? next_safe.find(checkpoint.folder()) : next_safe.end();
    timings[i] =
        save.line != nullptr
            ? announced_timing(save, history)
            : unannounced_timing(checkpoint, next == next_safe.end() ? nullptr : &next->second,
                                 history, later_saves);
    if (in_series && timings[i].when == When::kSafe) next_safe[checkpoint.folder()] = save;
  }
  return timings;
}

}  // namespace nanwatch
