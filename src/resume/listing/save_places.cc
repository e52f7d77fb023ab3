#include "resume/listing/save_places.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "checkpoint/discover/naming.h"
#include "resume/later_saves.h"
#include "resume/locate.h"
#include "resume/save_evidence.h"

namespace nanwatch {
namespace {

// A log may print an epoch with only two decimals.
constexpr double kPrintedEpochError = 0.0051;

// As is_before(), but a checkpoint's epoch has more digits than a record's, so steps go first.
bool comes_before(const Position& a, const Position& b, bool steps_restart) {
  if (a.step && b.step && !steps_restart) return a.step < b.step;
  if (a.epoch && b.epoch && std::abs(*a.epoch - *b.epoch) > kPrintedEpochError)
    return a.epoch < b.epoch;
  return a.step && b.step && a.step < b.step;
}

}  // namespace

SavePlaces::SavePlaces(const Verdict& verdict) : history_(history_of(verdict, {})) {
  for (const Attempt& attempt : verdict.attempts) {
    if (attempt.status == Status::kUnknown) continue;
    attempts_.push_back(&attempt);
    epoch_length_ = std::max(epoch_length_, attempt.epoch_length);
    interval_ = std::max(interval_, attempt.log_interval.value_or(1));
  }
}

// A checkpoint counts steps from the start of training. They can be shared out over epochs only
// where every step is logged, since the last record of an epoch is otherwise not its end.
Position SavePlaces::within_epoch(const ProgressMark& mark) const {
  const std::int64_t length = std::max<std::int64_t>(*epoch_length_, 1);
  const Position& start = attempts_.front()->first;
  if (mark.step > 0 && interval_ == 1) {
    const std::int64_t whole = (*mark.step - 1) / length;
    // Epochs are numbered from 0 or from 1, and so are the steps in them.
    const std::int64_t epoch =
        whole + (start.epoch == 1 && (start.step <= 1) && mark.epoch != whole);
    if (mark.epoch.value_or(epoch) == epoch && start.step != 0)
      return {static_cast<double>(epoch), *mark.step - whole * length};
  }
  return mark.epoch ? Position{.epoch = static_cast<double>(*mark.epoch)} : Position{};
}

Position SavePlaces::in_log_numbers(const Checkpoint& file) const {
  if (attempts_.empty()) return {};
  if (epoch_length_) return within_epoch(file.mark);
  const auto logs = [&](auto part) {
    return std::ranges::any_of(
        attempts_, [&](const Attempt* attempt) { return (attempt->furthest.*part).has_value(); });
  };
  Position at;
  if (logs(&Position::step) || file.epochs_done) at.step = file.mark.step;
  if (logs(&Position::epoch)) at.epoch = file.epochs_done;
  if (logs(&Position::epoch) && !at.known() && file.mark.epoch)
    at.epoch = static_cast<double>(*file.mark.epoch);
  return at;
}

// An attempt may begin and end anywhere between two records.
bool SavePlaces::may_have_saved(std::size_t attempt, const Position& at) const {
  Position begin = attempts_[attempt]->first;
  Position end = attempts_[attempt]->furthest;
  if (begin.step) *begin.step -= interval_ - 1;
  if (end.step) *end.step += interval_;
  const bool restart = epoch_length_.has_value();
  return (!comes_before(at, begin, restart) || (attempt == 0 && !begin.step)) &&
         !comes_before(end, at, restart);
}

// The step in a checkpoint's name may be of another count than the log's, so it is believed only
// where it lies between the records around the save line.
SavePlace SavePlaces::place_of_line(std::size_t attempt, const SaveLine& line) const {
  SavePlace place{attempts_[attempt]->number, line.after, SavePlace::Fit::kAfter, line.line};
  if (!line.after.known()) return {place.attempt, line.before, SavePlace::Fit::kBefore, line.line};
  const std::optional<std::int64_t> step =
      line.named.step ? line.named.step
                      : spelled_mark(std::filesystem::path(line.path).filename().string()).step;
  if (!step || !line.after.step || step < line.after.step) return place;
  const bool bounded = line.before.step > line.after.step;
  if (*step > (bounded ? *line.before.step : *line.after.step + interval_)) return place;
  place.at.step = step;
  place.fit = SavePlace::Fit::kAt;
  return place;
}

SavePlace SavePlaces::claim_line(std::size_t attempt, const SaveLine& line,
                                 const Checkpoint& file) {
  claimed_.insert(&line);
  SavePlace place = place_of_line(attempt, line);
  // A line on stderr overtakes records that wait in the buffer of stdout.
  if (place.fit != SavePlace::Fit::kAt && file.epochs_done)
    return {place.attempt, in_log_numbers(file)};
  return place;
}

// A line that names no file is taken for the file's when it stands where the file was saved.
SavePlace SavePlaces::claim_position(std::size_t attempt, const Position& at) {
  const bool restart = epoch_length_.has_value();
  for (const SaveLine& line : history_.attempts[attempt].saves) {
    Position until = line.before.known() ? line.before : line.after;
    if (!line.before.known() && until.step) *until.step += interval_;
    if (line.path.empty() && !line.named.step && !comes_before(at, line.after, restart) &&
        !comes_before(until, at, restart)) {
      claimed_.insert(&line);
    }
  }
  return {attempts_[attempt]->number, at};
}

SavePlace SavePlaces::claim_for_file(const Checkpoint& file, const std::vector<Checkpoint>& files) {
  if (const SaveEvidence save = evidence_of(file, history_); save.line != nullptr)
    return claim_line(save.attempt, *save.line, file);
  const Position at = in_log_numbers(file);
  if (!at.known()) return {};
  const LaterSaves later_saves(files, history_);
  const auto began_before = [&](std::size_t attempt) {
    const Position& first = attempts_[attempt]->first;
    return comes_before(first, at, epoch_length_.has_value()) ||
           (!at.step && first.step && first.epoch == at.epoch);
  };
  std::optional<std::size_t> author;
  std::optional<std::size_t> furthest;  // For a save beyond the end of every log.
  for (std::size_t attempt = 0; attempt < attempts_.size(); ++attempt) {
    if (may_have_saved(attempt, at) &&
        (!author || (began_before(attempt) && later_saves.saved_after(*author, file)))) {
      author = attempt;
    }
    if (began_before(attempt) &&
        (!furthest || !is_before(attempts_[attempt]->furthest, attempts_[*furthest]->furthest))) {
      furthest = attempt;
    }
  }
  if (!author) author = furthest;
  return author ? claim_position(*author, at) : SavePlace{.at = at};
}

SavePlace SavePlaces::claim_for_former_file(const Checkpoint& file) {
  const Position at = in_log_numbers(file);
  for (std::size_t attempt = 0; attempt < attempts_.size(); ++attempt) {
    for (const SaveLine& line : history_.attempts[attempt].saves) {
      // Of a name that is written again and again, no line can be told to be this save's.
      if (!has_reusable_name(file) && !claimed_.contains(&line) && announces(line, file))
        return claim_line(attempt, line, file);
    }
    if (at.known() && may_have_saved(attempt, at)) return claim_position(attempt, at);
  }
  return {.at = at};
}

std::vector<SavePlaces::Unclaimed> SavePlaces::unclaimed() const {
  std::vector<Unclaimed> saves;
  for (std::size_t attempt = 0; attempt < attempts_.size(); ++attempt) {
    const RunHistory::Attempt& summary = history_.attempts[attempt];
    for (const SaveLine& line : summary.saves) {
      if (claimed_.contains(&line)) continue;
      const bool late = summary.diverged && (is_before(summary.onset, line.after) ||
                                             (line.after.step && line.after == summary.onset));
      saves.push_back({line.path, place_of_line(attempt, line), late});
    }
  }
  return saves;
}

}  // namespace nanwatch
