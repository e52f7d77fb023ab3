#include "resume/later_saves.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "resume/locate.h"
#include "resume/save_evidence.h"

namespace nanwatch {
namespace {

// Files that were written closer together than this may just have been copied in any order.
constexpr std::chrono::seconds kTellingAge{2};

bool shows_restarting_steps(const RunHistory& history) {
  std::vector<Position> records;
  for (const RunHistory::Attempt& attempt : history.attempts) {
    if (attempt.steps_restart) return true;
    records.insert(records.end(), {attempt.first, attempt.safe.value_or(Position{}), attempt.onset,
                                   attempt.furthest});
  }
  std::erase_if(records, [](const Position& record) { return !record.epoch || !record.step; });
  std::ranges::sort(records, {}, sort_key);
  return !std::ranges::is_sorted(records, {}, &Position::step);
}

// Reaching a step is not enough, because its record is usually logged before it is saved.
bool went_past(const RunHistory::Attempt& later, const RunHistory::Attempt& diverged,
               const ProgressMark& mark) {
  if (!diverged.furthest.known() || is_before(diverged.furthest, later.furthest)) return true;
  if (later.finished && is_at_or_before(diverged.furthest, later.furthest)) return true;
  return saved_by({mark}, later.furthest).value_or(false) &&
         (later.finished || !mark.step || mark.step != later.furthest.step);
}

}  // namespace

LaterSaves::LaterSaves(const std::vector<Checkpoint>& checkpoints, const RunHistory& history)
    : checkpoints_(checkpoints),
      history_(history),
      steps_restart_(shows_restarting_steps(history)) {}

bool LaterSaves::saved_after(std::size_t diverged, const Checkpoint& checkpoint) const {
  const AttemptSummary& earlier = history_.attempts[diverged];
  const bool out_of_reach = is_after(checkpoint.mark, earlier.furthest).value_or(false);
  for (std::size_t index = diverged + 1; index < history_.attempts.size(); ++index) {
    const AttemptSummary& later = history_.attempts[index];
    if (later.safe && began_before(later, earlier, checkpoint) &&
        went_past(later, earlier, checkpoint.mark) &&
        (out_of_reach || !left_untouched(later, checkpoint))) {
      return true;
    }
  }
  return false;
}

// Empty when the two cannot be compared.
std::optional<bool> LaterSaves::is_after(const ProgressMark& mark, const Position& record) const {
  if (mark.epoch && record.epoch && static_cast<double>(*mark.epoch) != std::floor(*record.epoch)) {
    return static_cast<double>(*mark.epoch) > *record.epoch;
  }
  if (mark.step && record.step && !steps_restart_) return *mark.step > *record.step;
  return std::nullopt;
}

bool LaterSaves::began_before(const AttemptSummary& later, const AttemptSummary& diverged,
                              const Checkpoint& checkpoint) const {
  if (diverged.safe && is_at_or_before(later.first, *diverged.safe)) return true;
  // Any attempt that saves at all writes a name like last.pt again.
  if (!checkpoint.mark.known() && has_reusable_name(checkpoint)) return true;
  return is_after(checkpoint.mark, later.first)
      .value_or(is_at_or_before(later.first, diverged.onset));
}

// An attempt that saves at other steps, or into a folder of its own, overwrites nothing.
bool LaterSaves::left_untouched(const AttemptSummary& later, const Checkpoint& checkpoint) const {
  std::map<std::string, bool> is_new;  // By folder: it holds no save from before `later` began.
  for (const Checkpoint& other : checkpoints_) {
    if (other.crash_dump || !other.mark.known() || other.series_name() != checkpoint.series_name())
      continue;
    const bool may_be_later = is_after(other.mark, later.first).value_or(true);
    is_new.try_emplace(other.folder(), true).first->second &= may_be_later;
    if (may_be_later && other.mark <= checkpoint.mark &&
        other.written > checkpoint.written + kTellingAge)
      return true;
  }
  return !is_new[checkpoint.folder()] &&
         std::ranges::any_of(is_new, [](const auto& folder) { return folder.second; });
}

}  // namespace nanwatch
