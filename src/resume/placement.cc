#include "resume/placement.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "resume/locate.h"

namespace nanwatch {
namespace {

using When = SaveTiming::When;

// What is known about the moment of one save.
struct Moment {
  std::size_t attempt;
  const SaveLine* line;  // Null when no log announces it.
  ProgressMark mark;
};

// Whether the records around the line enclose the step and the epoch that the checkpoint holds.
bool encloses(const SaveLine& line, const ProgressMark& mark) {
  if (!mark.step || !line.before.step || line.after.step > mark.step) return false;
  const bool later_epoch =
      mark.epoch && line.before.epoch && static_cast<double>(*mark.epoch) > *line.before.epoch;
  return *mark.step <= *line.before.step && !later_epoch;
}

// A name that is written again and again holds what its latest line announced, unless the step in
// the file shows it to be the copy of an earlier save, or a later save that no line announces.
Moment moment_of(const Checkpoint& checkpoint, const RunHistory& history) {
  const ProgressMark& mark = checkpoint.mark;
  const Moment unannounced{history.attempts.size() - 1, nullptr, mark};
  std::optional<Moment> latest;
  for (std::size_t attempt = history.attempts.size(); attempt-- > 0;) {
    const std::vector<SaveLine>& saves = history.attempts[attempt].saves;
    for (std::size_t i = saves.size(); i-- > 0;) {
      const SaveLine& line = saves[i];
      if (!announces(line, checkpoint)) continue;
      const Moment moment{attempt, &line, mark};
      if (encloses(line, mark)) return moment;
      if (latest) continue;
      // Only a step that is behind the line can belong to an earlier one.
      if (!has_reusable_name(checkpoint) || !mark.step) return moment;
      if (line.after.step <= mark.step) {
        return line.before.step && !line.before.epoch ? unannounced : moment;
      }
      latest = moment;
    }
  }
  return latest.value_or(unannounced);
}

// A checkpoint's step is global, and a log's may restart with each epoch. They are the same count
// when the log has no epochs, or when the step lies between the records around the save line.
Position exact_position(const Moment& moment, const Position& any_record) {
  const std::optional<std::int64_t>& step = moment.mark.step;
  if (!step) return {};
  if (moment.line == nullptr) {
    return any_record.step && !any_record.epoch ? Position{.step = step} : Position{};
  }
  const Position& after = moment.line->after;
  const Position& before = moment.line->before;
  if (after.step && after.step == step) return after;
  if (!before.step || after.step > step || *before.step < *step) return {};
  return {after.epoch == before.epoch ? before.epoch : std::nullopt, step};
}

// Whether it was saved no later than the record at `limit`; empty when nothing says.
std::optional<bool> saved_by(const Moment& moment, const Position& limit) {
  if (!limit.known()) return std::nullopt;
  if (const SaveLine* line = moment.line) {
    if (line->before.known() && !is_before(limit, line->before)) return true;
    return line->after == limit && line->after.step && line->after.step == moment.mark.step;
  }
  const auto& [epoch, step] = moment.mark;
  if (epoch && limit.epoch && static_cast<double>(*epoch) != std::floor(*limit.epoch)) {
    return static_cast<double>(*epoch) < *limit.epoch;
  }
  // A global step is never below the step within an epoch, so this errs towards "later".
  if (step && limit.step) return *step <= *limit.step;
  if (epoch && limit.epoch) return false;  // Saved at the end of the limit's epoch.
  return std::nullopt;
}

bool before_onset(const Moment& moment, const Position& onset) {
  if (!onset.known()) return true;  // A message ended the run, after everything that was saved.
  if (moment.line == nullptr) return saved_by(moment, onset).value_or(false);
  return !moment.line->after.known() || is_before(moment.line->after, onset);
}

// An attempt that was bad from its first record can only have been resumed from an earlier one's.
std::optional<Position> safe_position(const RunHistory& history, std::size_t attempt) {
  for (std::size_t i = attempt + 1; i-- > 0;) {
    if (history.attempts[i].safe) return history.attempts[i].safe;
  }
  return std::nullopt;
}

// Where no line says who saved it: a diverged attempt, if the latest has not come that far again.
std::size_t likely_author(const Moment& moment, const RunHistory& history) {
  const RunHistory::Attempt& latest = history.attempts.back();
  if (moment.line != nullptr || latest.diverged ||
      saved_by(moment, latest.furthest).value_or(true)) {
    return moment.attempt;
  }
  for (std::size_t i = history.attempts.size(); i-- > 0;) {
    const RunHistory::Attempt& attempt = history.attempts[i];
    if (attempt.diverged && saved_by(moment, attempt.furthest).value_or(false)) return i;
  }
  return moment.attempt;
}

SaveTiming place(const Checkpoint& checkpoint, const RunHistory& history) {
  const Moment moment = moment_of(checkpoint, history);
  const std::size_t latest = history.attempts.size() - 1;
  std::size_t judge = likely_author(moment, history);
  const Position position = exact_position(moment, history.attempts[judge].furthest);
  // Good records after a save vouch for it, whatever a later attempt made of it.
  const RunHistory::Attempt& author = history.attempts[judge];
  if (!author.diverged) {
    if (judge == latest || !history.attempts[latest].diverged ||
        saved_by(moment, author.furthest).value_or(false)) {
      return {When::kSafe, position};
    }
    judge = latest;
  }

  const RunHistory::Attempt& attempt = history.attempts[judge];
  const std::optional<Position> safe = safe_position(history, judge);
  // Its line belongs to an earlier attempt, so any good record of this one came after it.
  if (judge > moment.attempt && attempt.safe) return {When::kSafe, position};
  const bool announced_here = moment.line != nullptr && judge == moment.attempt;
  if (!safe && !announced_here && saved_by(moment, attempt.onset).value_or(true)) {
    return {When::kUnvouched, position};
  }
  const std::optional<bool> in_time =
      safe && (attempt.safe || !announced_here) ? saved_by(moment, *safe) : false;
  if (!in_time) {
    return {When::kUnknown, position, "neither it nor a log says when it was saved"};
  }
  if (*in_time) return {When::kSafe, position};

  std::string objection =
      safe ? fmt::format("not known to have been saved by {}, the last sound record",
                         position_text(*safe, history.step_word))
           : "saved by an attempt that has no good record";
  const bool in_window =
      judge == latest && judge == moment.attempt && before_onset(moment, attempt.onset);
  return {in_window ? When::kInWindow : When::kLate, position, std::move(objection)};
}

}  // namespace

std::vector<SaveTiming> place_checkpoints(const std::vector<Checkpoint>& checkpoints,
                                          const RunHistory& history) {
  std::vector<SaveTiming> placements(checkpoints.size(), {When::kSafe});
  if (history.attempts.empty()) return placements;
  std::set<std::string> vouched;  // Folders in which a later save is safe.
  for (std::size_t i = checkpoints.size(); i-- > 0;) {
    const Checkpoint& checkpoint = checkpoints[i];
    SaveTiming& placement = placements[i] = place(checkpoint, history);
    if (checkpoint.crash_dump || !checkpoint.mark.step) continue;
    if (placement.when == When::kSafe) {
      vouched.insert(checkpoint.folder());
    } else if (vouched.contains(checkpoint.folder()) &&
               moment_of(checkpoint, history).line == nullptr) {
      placement = {When::kSafe};
    }
  }
  return placements;
}

}  // namespace nanwatch
