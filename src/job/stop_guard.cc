#include "job/stop_guard.h"

#include <algorithm>
#include <utility>

namespace nanwatch {

StopGuard::Answer StopGuard::observe(const RunStatus& run, WallTime now) {
  if (now - std::exchange(observed_, now) > kLongestGap) unbroken_since_ = now;
  if (run.ended && !ended_) ended_ = now;
  if (!run.job.verdict || run.job.verdict->latest().status != Status::kDiverged) {
    course_.reset();
    if (run.job.has_records && !first_fine_) first_fine_ = now;
    return run.fresh && run.verdict->latest().confirmed ? Answer::kNotItsOwn : Answer::kNoTrouble;
  }
  const Attempt& own = run.job.verdict->latest();
  if (!course_ || course_->segment != own.onset_segment || course_->onset != own.onset->position) {
    course_ = {.segment = own.onset_segment,
               .onset = own.onset->position,
               .began = now,
               .advanced = now,
               .follows_training = first_fine_ && *first_fine_ + kAtOnce < now &&
                                   run.job.verdict->attempts.size() == 1};
  }
  // A long reprint takes a while to read, and that is not the job's time.
  const bool was_behind = std::exchange(course_->behind, run.unread_bytes > 0);
  if (was_behind && course_->advanced <= course_->began + kAtOnce) course_->began = now;
  for (const WorkerState& worker : own.workers) {
    if (!worker.last_bad || !probably_before(course_->last_bad, *worker.last_bad)) continue;
    course_->last_bad = *worker.last_bad;
    course_->advanced = now;
  }
  if (const auto& ruin = run.job.folders.ruin)
    course_->advanced = std::max(course_->advanced, ruin->last.seen);
  if (own.may_stop && !course_->confirmed && !course_->behind) course_->confirmed = now;
  return weigh(run, now);
}

// For a job that has ended.
bool StopGuard::went_on(const RunStatus& run) const {
  if (course_->advanced > course_->began + kAtOnce) return true;
  // One ruined checkpoint alone may be a copy.
  if (const auto& ruin = run.job.folders.ruin;
      ruin && (ruin->sound || run.job.has_records || ruin->last.seen > ruin->first.seen)) {
    return true;
  }
  // A file is often written only when it is closed, but the job's output is not buffered.
  const bool may_be_flushed =
      course_->follows_training || run.job.writer != JobEvidence::Writer::kOutput;
  return may_be_flushed && *ended_ < course_->advanced + kAtOnce;
}

Duration StopGuard::silence(const RunStatus& run, WallTime now) const {
  // A save may have gone on unseen since the last look at the files.
  const WallTime seen_until = std::min(now, run.job.folders.looked.value_or(WallTime()));
  return seen_until - std::max(run.job.last_output, unbroken_since_);
}

StopGuard::Answer StopGuard::weigh(const RunStatus& run, WallTime now) const {
  const JobEvidence& job = run.job;
  const Attempt& own = job.verdict->latest();
  if (!own.confirmed) return Answer::kNoTrouble;
  if (job.output_is_healthy) return Answer::kOutputIsHealthy;
  if (job.last_other_record > course_->began + kAtOnce || job.writer == JobEvidence::Writer::kOther)
    return Answer::kSecondWriter;
  if (job.writer == JobEvidence::Writer::kUnknown) return Answer::kUnknownWriter;
  const bool goes_on = course_->confirmed && course_->advanced >= *course_->confirmed + kGoesOnFor;
  const bool has_gone_on = ended_ && went_on(run);
  if (own.may_stop && (goes_on || has_gone_on)) return Answer::kAct;
  if (own.may_stop_after_silence) {
    if (ended_) return job.has_records ? Answer::kAct : Answer::kMessageWithoutTraining;
    const Duration limit = job.stall_time.value_or(*own.may_stop_after_silence);
    return silence(run, now) > limit ? Answer::kAct : Answer::kOnlyAMessage;
  }
  if (own.main_loss_is_nonfinite && has_gone_on) return Answer::kFailOnly;
  return own.may_stop ? Answer::kNotGoingOn : Answer::kMayBeHarmless;
}

StopGuard::Answer StopGuard::weigh_silence(const RunStatus& run, WallTime now) const {
  const JobEvidence& job = run.job;
  if (!job.stall_time) return Answer::kNoTrouble;
  if (silence(run, now) > *job.stall_time) return Answer::kAct;
  const bool unseen = now - job.folders.looked.value_or(unbroken_since_) > std::chrono::minutes(5);
  return unseen ? Answer::kFilesUnseen : Answer::kStillWriting;
}

StopGuard::Answer StopGuard::on_stall(const RunStatus& run, WallTime now) const {
  if (run.verdict->latest().ending != Ending::kStalled || !(run.fresh || run.job.owns_failure))
    return Answer::kNoTrouble;
  if (run.ended) return on_crash(run, now);
  return run.job.verdict ? weigh_silence(run, now) : Answer::kNotItsOwn;
}

StopGuard::Answer StopGuard::on_crash(const RunStatus& run, WallTime now) const {
  const std::optional<Failure>& failure = run.verdict->latest().failure;
  if (!failure || !run.job.owns_failure) return Answer::kNoTrouble;
  // The other ranks may wait for a dead one for ever.
  if (!run.ended)
    return is_cancellation(failure->kind) ? Answer::kNoTrouble : weigh_silence(run, now);
  return failure->exit_status.value_or(0) == 0 ? Answer::kExitedWell : Answer::kAct;
}

std::string_view reason_text(StopGuard::Answer answer) {
  switch (answer) {
    case StopGuard::Answer::kNotItsOwn:
      return "what this launch wrote does not show the trouble";
    case StopGuard::Answer::kSecondWriter:
      return "another job seems to write under its paths too, and its own output shows no training";
    case StopGuard::Answer::kUnknownWriter:
      return "only a wildcard ties that file to it, and none of its processes here has the file "
             "open; name its own file or folder instead";
    case StopGuard::Answer::kOutputIsHealthy:
      return "its own output has shown no bad record yet";
    case StopGuard::Answer::kMayBeHarmless:
      return "the sign is not in a main loss that was finite before, its rule has no stop action, "
             "or it has started again";
    case StopGuard::Answer::kNotGoingOn:
      return "no further bad record or checkpoint has come, so the lines may be a reprint of an "
             "earlier log";
    case StopGuard::Answer::kOnlyAMessage:
      return "a message counts only once the job has exited or has been silent for the stall time";
    case StopGuard::Answer::kMessageWithoutTraining:
      return "it logged no training record, so the message may be a quotation";
    case StopGuard::Answer::kStillWriting:
      return "its output, a log or a checkpoint has grown within the stall time";
    case StopGuard::Answer::kFilesUnseen:
      return "its files cannot be looked at, so a save may be under way";
    case StopGuard::Answer::kExitedWell:
      return "it is not known to have exited with an error";
    default:
      return "";
  }
}

}  // namespace nanwatch
