#include "job/stopper.h"

#include "job/job_notes.h"
#include "job/slurm.h"
#include "util/error.h"
#include "util/log.h"
#include "util/process.h"

namespace nanwatch {
namespace {

constexpr Duration kSlurmCommandLimit{60000};

}  // namespace

Stopper::Stopper(StopSettings settings, Alerts& alerts)
    : settings_(std::move(settings)),
      alerts_(alerts),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

void Stopper::update(const RunStatus& run, const Incident* incident) {
  const bool nothing_left = run.ended && !(settings_.requeue && settings_.wraps_job);
  const std::lock_guard lock(mutex_);
  reason_.reset();
  if (incident != nullptr && !nothing_left) reason_ = {run, *incident};
  changed_.notify_all();
}

bool Stopper::busy() const {
  const std::lock_guard lock(mutex_);
  return acting_ || (reason_ && reason_->incident.id != handled_);
}

bool Stopper::stands(const std::string& id) const { return reason_ && reason_->incident.id == id; }

void Stopper::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  bool warned = false;
  while (changed_.wait(lock, stop, [&] { return reason_ && !stands(handled_); }) &&
         !stop.stop_requested()) {
    const std::string id = reason_->incident.id;
    acting_ = true;
    lock.unlock();
    bool done = true;
    try {
      handle(id, stop);
    } catch (const std::exception& problem) {
      done = false;
      if (!std::exchange(warned, true) && !stop.stop_requested()) {
        log::error("cannot stop the job yet: {}", problem.what());
      }
      pause_for(settings_.retry_after, stop);
    }
    lock.lock();
    acting_ = false;
    if (done && stands(id)) handled_ = id;
  }
}

std::optional<Stopper::StopReason> Stopper::after_scan(const std::string& id,
                                                       const std::stop_token& stop) {
  using State = ResumeAdvice::State;
  std::unique_lock lock(mutex_);
  const auto scan_is = [&](State state) {
    return stands(id) && reason_->run.verdict->latest().wants_scan &&
           reason_->run.verdict->resume.state == state;
  };
  changed_.wait_for(lock, stop, std::min(settings_.scan_start, settings_.scan_wait),
                    [&] { return !scan_is(State::kNotScanned); });
  changed_.wait_for(lock, stop, settings_.scan_wait, [&] { return !scan_is(State::kScanning); });
  return stands(id) && !stop.stop_requested() ? reason_ : std::nullopt;
}

// Which launch of the job is running, as its count of restarts. Empty when none is: a job that its
// user has cancelled must not come back, and one that waits in the queue has logged nothing.
std::optional<int> Stopper::running_launch(const std::stop_token& stop) const {
  if (settings_.slurm_job.empty()) {
    return settings_.process->alive() ? std::optional(0) : std::nullopt;
  }
  const std::optional<SlurmJob> job = find_slurm_job(settings_.slurm_job, stop);
  if (!job || !job->running()) return std::nullopt;
  return std::max(job->restarts, settings_.restart_count);
}

void Stopper::tell(const StopReason& about, const std::string& note, const std::stop_token& stop) {
  log::info("{}: {}", about.run.name, note);
  keep_note(settings_.notes_folder, about.run.name + ": " + note);
  alerts_.announce(about.run, about.incident, note);
  const auto deadline = std::chrono::steady_clock::now() + settings_.alert_wait;
  while (alerts_.busy() && std::chrono::steady_clock::now() < deadline) {
    if (!pause_for(Duration(10), stop)) return;
  }
}

std::string Stopper::end_job(const std::stop_token& stop) const {
  if (settings_.process) return end_process_tree(*settings_.process, settings_.kill_after, stop);
  return run_command({"scancel", settings_.slurm_job}, "", kSlurmCommandLimit, stop).failure;
}

void Stopper::handle(const std::string& id, const std::stop_token& stop) {
  const std::optional<int> launch = running_launch(stop);
  if (!launch) return;
  const auto still_due = [&] {
    if (stop.stop_requested() || running_launch(stop) != launch) return false;
    const std::lock_guard lock(mutex_);
    return stands(id);
  };
  const std::optional<StopReason> about = after_scan(id, stop);
  if (!about || !still_due()) return;
  const Verdict& verdict = *about->run.verdict;

  std::string refusal;
  if (settings_.requeue) refusal = reason_not_to_requeue(verdict, *launch, settings_.max_requeues);
  if (settings_.requeue && refusal.empty()) {
    const std::string plan =
        fmt::format("job {} to resume from {} (requeue {} of at most {})", settings_.slurm_job,
                    *verdict.resume.resume_from, *launch + 1, settings_.max_requeues);
    tell(*about, (settings_.dry_run ? "dry run: would requeue " : "requeueing ") + plan, stop);
    if (settings_.dry_run || !still_due()) return;
    // Without "Incomplete", a job that its user has just cancelled would come back.
    refusal = run_command({"scontrol", "requeue", "Incomplete", settings_.slurm_job}, "",
                          kSlurmCommandLimit, stop)
                  .failure;
    // Inside the job, the requeue's own SIGTERM can reach scontrol before it exits.
    if (refusal.empty() || !still_due()) return;
  }

  const std::string not_requeued = refusal.empty() ? "" : "; not requeued, because " + refusal;
  if (settings_.process && !settings_.process->alive()) {
    if (!refusal.empty()) tell(*about, "the job has ended" + not_requeued, stop);
    return;
  }
  const std::string plan = settings_.process
                               ? fmt::format("process {} with SIGTERM", settings_.process->pid)
                               : fmt::format("job {} with scancel", settings_.slurm_job);
  tell(*about, (settings_.dry_run ? "dry run: would stop " : "stopping ") + plan + not_requeued,
       stop);
  if (settings_.dry_run || !still_due()) return;
  const std::string failure = end_job(stop);
  if (!failure.empty() && still_due()) tell(*about, "could not stop the job: " + failure, stop);
}

}  // namespace nanwatch
