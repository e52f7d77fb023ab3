#include "resume/save_evidence.h"

#include <cmath>

#include "resume/locate.h"

namespace nanwatch {
namespace {

// Whether the records around the line enclose the step and the epoch that the checkpoint holds.
bool encloses(const SaveLine& line, const ProgressMark& mark) {
  if (!mark.step || !line.before.step || line.after.step > mark.step) return false;
  const bool later_epoch =
      mark.epoch && line.before.epoch && static_cast<double>(*mark.epoch) > *line.before.epoch;
  return *mark.step <= *line.before.step && !later_epoch;
}

}  // namespace

SaveEvidence evidence_of(const Checkpoint& checkpoint, const RunHistory& history) {
  const ProgressMark& mark = checkpoint.mark;
  const SaveEvidence unannounced{.mark = mark};
  std::optional<SaveEvidence> latest;
  for (std::size_t attempt = history.attempts.size(); attempt-- > 0;) {
    const std::vector<SaveLine>& saves = history.attempts[attempt].saves;
    for (std::size_t i = saves.size(); i-- > 0;) {
      const SaveLine& line = saves[i];
      if (!announces(line, checkpoint)) continue;
      const SaveEvidence save{mark, &line, attempt};
      if (encloses(line, mark)) return save;
      if (latest) continue;
      // Only a step that is behind the line can belong to an earlier one.
      if (!has_reusable_name(checkpoint) || !mark.step) return save;
      if (line.after.step <= mark.step) {
        return line.before.step && !line.before.epoch ? unannounced : save;
      }
      latest = save;
    }
  }
  return latest.value_or(unannounced);
}

// A checkpoint's step is global, and a log's may restart with each epoch. They are the same count
// when the log has no epochs, or when the step lies between the records around the save line.
Position exact_position(const SaveEvidence& save, const Position& any_record) {
  const std::optional<std::int64_t>& step = save.mark.step;
  if (!step) return {};
  if (save.line == nullptr) {
    return any_record.step && !any_record.epoch ? Position{.step = step} : Position{};
  }
  const Position& after = save.line->after;
  const Position& before = save.line->before;
  if (after.step && after.step == step) return after;
  if (!before.step || after.step > step || *before.step < *step) return {};
  return {after.epoch == before.epoch ? before.epoch : std::nullopt, step};
}

std::optional<bool> saved_by(const SaveEvidence& save, const Position& limit) {
  if (!limit.known()) return std::nullopt;
  if (const SaveLine* line = save.line) {
    if (line->before.known() && !is_before(limit, line->before)) return true;
    return line->after == limit && line->after.step && line->after.step == save.mark.step;
  }
  const auto& [epoch, step] = save.mark;
  if (epoch && limit.epoch && static_cast<double>(*epoch) != std::floor(*limit.epoch)) {
    return static_cast<double>(*epoch) < *limit.epoch;
  }
  // A global step is never below the step within an epoch, so this errs towards "later".
  if (step && limit.step) return *step <= *limit.step;
  if (epoch && limit.epoch) return false;  // Saved at the end of the limit's epoch.
  return std::nullopt;
}

bool saved_before_onset(const SaveEvidence& save, const Position& onset) {
  if (!onset.known()) return true;  // A message ended the run, after everything that was saved.
  if (save.line == nullptr) return saved_by(save, onset).value_or(false);
  return !save.line->after.known() || is_before(save.line->after, onset);
}

}  // namespace nanwatch
