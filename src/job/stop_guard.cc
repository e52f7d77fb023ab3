#include "job/stop_guard.h"

#include <utility>

namespace nanwatch {

StopGuard::Answer StopGuard::observe(const RunStatus& run, WallTime now) {
  if (run.ended && !ended_) ended_ = now;
  if (!run.job.verdict || run.job.verdict->latest().status != Status::kDiverged) {
    course_.reset();
    return run.fresh && run.verdict->latest().confirmed ? Answer::kNotItsOwn : Answer::kNoTrouble;
  }
  const Attempt& own = run.job.verdict->latest();
  if (!course_ || course_->segment != own.onset_segment || course_->onset != own.onset->position) {
    course_ = {
        .segment = own.onset_segment, .onset = own.onset->position, .began = now, .advanced = now};
  }
  // A long reprint takes a while to read, and that is not the job's time.
  const bool was_behind = std::exchange(course_->behind, run.unread_bytes > 0);
  if (was_behind && course_->advanced <= course_->began + kAtOnce) course_->began = now;
  for (const WorkerState& worker : own.workers) {
    if (!worker.last_bad || !probably_before(course_->last_bad, *worker.last_bad)) continue;
    course_->last_bad = *worker.last_bad;
    course_->advanced = now;
  }
  if (own.may_stop && !course_->confirmed && !course_->behind) course_->confirmed = now;
  return weigh(run, now);
}

StopGuard::Answer StopGuard::weigh(const RunStatus& run, WallTime now) const {
  const Attempt& own = run.job.verdict->latest();
  if (!own.confirmed) return Answer::kNoTrouble;
  if (run.job.last_other_record > course_->began + kAtOnce) return Answer::kSecondWriter;
  const WallTime advanced = course_->advanced;
  const bool goes_on = course_->confirmed && advanced >= *course_->confirmed + kGoesOnFor;
  const bool went_on =
      ended_ && (advanced > course_->began + kAtOnce || *ended_ < advanced + kAtOnce);
  if (own.may_stop && (goes_on || went_on)) return Answer::kAct;
  if (own.may_stop_after_silence) {
    const bool over = ended_ || now - run.job.last_output > *own.may_stop_after_silence;
    return over ? Answer::kAct : Answer::kOnlyAMessage;
  }
  if (own.main_loss_is_nonfinite && went_on) return Answer::kFailOnly;
  return own.may_stop ? Answer::kNotGoingOn : Answer::kMayBeHarmless;
}

std::string_view reason_text(StopGuard::Answer answer) {
  switch (answer) {
    case StopGuard::Answer::kNotItsOwn:
      return "what this launch wrote does not show the divergence";
    case StopGuard::Answer::kSecondWriter:
      return "another job seems to write under its paths too, and its own output shows no training";
    case StopGuard::Answer::kMayBeHarmless:
      return "the sign is not in its main loss, its rule has no stop action, or it has started "
             "again";
    case StopGuard::Answer::kNotGoingOn:
      return "no further bad record has come, so the lines may be a reprint of an earlier log";
    case StopGuard::Answer::kOnlyAMessage:
      return "a message counts only once the job has exited or has been silent for the stall time";
    default:
      return "";
  }
}

}  // namespace nanwatch
