#include "job/stopper.h"

#include <fmt/ranges.h>

#include "job/job_notes.h"
#include "job/slurm.h"
#include "util/error.h"
#include "util/log.h"
#include "util/process.h"

namespace nanwatch {
namespace {

constexpr Duration kSlurmCommandLimit{60000};

}  // namespace

Stopper::Stopper(StopSettings settings, Alerts& alerts, KeyValueStore& key_values)
    : settings_(std::move(settings)),
      alerts_(alerts),
      key_values_(key_values),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

void Stopper::update(const RunStatus& run, const Incident* incident, Action action) {
  const bool nothing_left = run.ended && !(action == Action::kRequeue && settings_.wraps_job);
  const std::lock_guard lock(mutex_);
  reason_.reset();
  if (incident != nullptr && !nothing_left) reason_ = {run, *incident, action};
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
    if (!stands(id)) return false;
    const Verdict& verdict = *reason_->run.verdict;
    const bool wanted = verdict.latest().status == Status::kDiverged
                            ? verdict.latest().wants_scan
                            : reason_->action == Action::kRequeue;
    return wanted && verdict.resume.state == state;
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
  alerts_.announce(about.run, about.incident, note);
  const auto deadline = std::chrono::steady_clock::now() + settings_.alert_wait;
  while (alerts_.busy() && std::chrono::steady_clock::now() < deadline) {
    if (!pause_for(Duration(10), stop)) return;
  }
}

// Only after the last check, because the note is read like any log and changes the verdict.
void Stopper::begin_to_act(const StopReason& about, const std::string& note) {
  has_acted_ = settings_.wraps_job;
  keep_note(settings_.notes_folder, about.run.name + ": " + note);
}

std::string Stopper::end_job(const std::stop_token& stop) const {
  if (settings_.process) return end_process_tree(*settings_.process, settings_.kill_after, stop);
  return run_command({"scancel", settings_.slurm_job}, "", kSlurmCommandLimit, stop).failure;
}

// Returns why the job should be ended instead, or nothing.
std::string Stopper::requeue(const StopReason& about, int launch,
                             const std::function<bool()>& still_due, const std::stop_token& stop) {
  const Verdict& verdict = *about.run.verdict;
  const std::optional<Failure>& failure = verdict.latest().failure;
  NodeExclusion exclusion;
  if (failure && failure->cure == Cure::kOtherNode)
    exclusion = plan_exclusion(settings_.slurm_job, failure->hosts, stop);
  const std::string key = "requeued/" + about.run.name;
  const std::optional<Requeued> before =
      exclusion.nodes.empty() ? Requeued::parse(key_values_.read(key)[key]) : std::nullopt;
  std::string refusal =
      reason_not_to_requeue(about.run, about.incident.kind, launch, settings_.max_requeues, before);
  if (!refusal.empty()) return refusal;

  const std::optional<std::string>& checkpoint = verdict.resume.resume_from;
  std::string plan = fmt::format(
      "job {} to {} (requeue {} of at most {})", settings_.slurm_job,
      checkpoint ? "resume from " + *checkpoint : "start afresh, as it has saved nothing",
      launch + 1, settings_.max_requeues);
  if (!exclusion.nodes.empty())
    plan += fmt::format(", without {}", fmt::join(exclusion.nodes, ", "));
  if (!exclusion.problem.empty()) plan += "; no node is excluded, because " + exclusion.problem;
  if (!settings_.dry_run) key_values_.put(key, Requeued::of(about.run, launch).text());
  tell(about, (settings_.dry_run ? "dry run: would requeue " : "requeueing ") + plan, stop);
  if (settings_.dry_run || !still_due()) return "";

  begin_to_act(about, "requeueing " + plan);
  // Without "Incomplete", a job that its user has just cancelled would come back.
  refusal = run_command({"scontrol", "requeue", "Incomplete", settings_.slurm_job}, "",
                        kSlurmCommandLimit, stop)
                .failure;
  // Inside the job, the requeue's own SIGTERM can reach scontrol before it exits.
  if (!refusal.empty() && running_launch(stop) == launch) {
    has_acted_ = false;
    return refusal;
  }
  if (const std::string problem = exclude_nodes(settings_.slurm_job, exclusion, stop);
      !problem.empty()) {
    tell(about, "the job is requeued, but may return to the same node: " + problem, stop);
  }
  return "";
}

void Stopper::handle(const std::string& id, const std::stop_token& stop) {
  if (has_acted_) return;
  const std::optional<int> launch = running_launch(stop);
  if (!launch) {
    if (!settings_.slurm_job.empty())
      log::info("job {} is left alone, because SLURM is not running it", settings_.slurm_job);
    return;
  }
  const auto still_due = [&] {
    if (stop.stop_requested() || running_launch(stop) != launch) return false;
    const std::lock_guard lock(mutex_);
    return stands(id);
  };
  const std::optional<StopReason> about = after_scan(id, stop);
  if (!about || !still_due()) return;

  std::string refusal;
  if (about->action == Action::kRequeue) {
    refusal = requeue(*about, *launch, still_due, stop);
    if (refusal.empty()) return;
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
  begin_to_act(*about, "stopping " + plan + not_requeued);
  const std::string failure = end_job(stop);
  if (failure.empty() || running_launch(stop) != launch) return;
  has_acted_ = false;
  tell(*about, "could not stop the job: " + failure, stop);
}

}  // namespace nanwatch
