#include "resume/scan_reaction.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "resume/stored_advice.h"
#include "util/log.h"

namespace nanwatch {
namespace {

constexpr Duration kBetweenChecks{1000};

const Incident* incident_to_scan_for(const RunStatus& run) {
  const Attempt& attempt = run.verdict->latest();
  const bool diverged = attempt.status == Status::kDiverged;
  // A bound job may be requeued, and may have saved without logging a record.
  const bool job_is_down = run.job.folders.looked && (attempt.failure || run.verdict->troubled());
  if (diverged ? !attempt.wants_scan : !needs_resuming(attempt) && !job_is_down) return nullptr;
  const auto found = std::ranges::find_if(run.incidents, [&](const Incident& incident) {
    return incident.state == Incident::State::kOpen && incident.kind != Incident::Kind::kRule &&
           (incident.kind == Incident::Kind::kDivergence) == diverged;
  });
  return found == run.incidents.end() ? nullptr : &*found;
}

// A checkpoint's path is a file, a folder, or the prefix of a bundle.
FileVersions version_of_offer(const std::string& path) {
  return versions_of({path, path + ".index"});
}

}  // namespace

ScanReaction::ScanReaction(KeyValueStore& key_values, Scan scan, Publish publish, Copies copies)
    : key_values_(key_values),
      scan_(std::move(scan)),
      publish_(std::move(publish)),
      copies_(copies),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

ScanReaction::~ScanReaction() {
  const std::lock_guard lock(mutex_);
  for (auto& [run, task] : tasks_) task.cancel.request_stop();
  tasks_.clear();
}

void ScanReaction::update(const RunStatus& run) {
  const Incident* incident = incident_to_scan_for(run);
  const std::string question = question_of(*run.verdict);
  const std::lock_guard lock(mutex_);
  if (const auto known = tasks_.find(run.name); known != tasks_.end()) {
    Task& task = known->second;
    task.fresh = run.fresh;
    const bool just_ended = run.ended && !std::exchange(task.ended, true);
    if (just_ended && !task.offer.empty()) {
      task.check_due = true;
      wake_.notify_one();
    }
    // A job that dies may save once more, which matters unless it had diverged.
    const bool outdated = just_ended && run.verdict->latest().status != Status::kDiverged;
    if (incident != nullptr && task.incident_id == incident->id && task.question == question &&
        !outdated) {
      return;
    }
    task.cancel.request_stop();
    tasks_.erase(known);
  }
  if (incident == nullptr) return;

  const std::string entry = key_values_.read(resume_key(run.name))[resume_key(run.name)];
  std::optional<ResumeAdvice> advice = stored_advice(*run.verdict, entry);
  // Some results are worth another look: the paths or the flags may have been corrected.
  if (advice && (advice->found == 0 || !advice->problem.empty() ||
                 (copies_ == Copies::kKept && advice->resume_from && !advice->kept_from))) {
    advice.reset();
  }
  Task& task = tasks_[run.name] = {incident->id, question, history_of(*run.verdict, run.paths),
                                   run.fresh, advice.has_value()};
  task.ended = run.ended;
  task.offer = advice ? advice->resume_from.value_or("") : "";
  task.check_due = !task.offer.empty();
  task.history.run = run.name;
  task.history.kept = stored_copy(entry);
  task.history.read_at = wall_now();
  publish_(run.name, incident->id,
           advice.value_or(ResumeAdvice{.state = ResumeAdvice::State::kScanning}));
  wake_.notify_one();
}

bool ScanReaction::busy() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(
      tasks_, [](const auto& task) { return !task.second.finished || task.second.check_due; });
}

ScanReaction::Task* ScanReaction::next_task() {
  Task* next = nullptr;
  for (auto& [run, task] : tasks_) {
    if (!task.finished && (next == nullptr || (task.fresh && !next->fresh))) next = &task;
  }
  return next;
}

void ScanReaction::check_offers(std::unique_lock<std::mutex>& lock) {
  std::vector<std::pair<std::string, std::string>> offers;
  for (const auto& [run, task] : tasks_) {
    if (task.finished && !task.offer.empty() && (task.check_due || (task.fresh && !task.ended)))
      offers.emplace_back(run, task.offer);
  }
  for (const auto& [run, offer] : offers) {
    lock.unlock();
    const FileVersions now = version_of_offer(offer);
    lock.lock();
    const auto found = tasks_.find(run);
    if (found == tasks_.end() || found->second.offer != offer) continue;
    Task& task = found->second;
    task.check_due = false;
    if (task.offer_version.empty()) task.offer_version = now;
    if (now == task.offer_version && !std::ranges::all_of(now, &std::string::empty)) continue;
    task.finished = false;
    publish_(run, task.incident_id, {.state = ResumeAdvice::State::kScanning});
  }
}

void ScanReaction::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const bool woken = wake_.wait_for(lock, stop, kBetweenChecks, [&] {
      return next_task() != nullptr ||
             std::ranges::any_of(tasks_, [](const auto& task) { return task.second.check_due; });
    });
    if (!woken || next_task() == nullptr) {
      check_offers(lock);
      continue;
    }
    const Task task = *next_task();
    lock.unlock();
    ResumeAdvice advice{.state = ResumeAdvice::State::kDone};
    try {
      advice = scan_(task.history, task.cancel.get_token());
    } catch (const std::exception& problem) {
      advice.problem = fmt::format("the scan failed: {}", problem.what());
      if (const auto& kept = task.history.kept) {
        advice.problem += fmt::format("; an earlier scan kept {}", kept->path);
      }
    }
    const std::string offer = advice.resume_from.value_or("");
    FileVersions version = offer.empty() ? FileVersions() : version_of_offer(offer);
    lock.lock();
    if (task.cancel.stop_requested()) continue;

    const std::string& run = task.history.run;
    if (!advice.problem.empty()) log::warning("{}: {}", run, advice.problem);
    const std::string key = resume_key(run);
    key_values_.put(key, advice_entry(task.question, advice, key_values_.read(key)[key]));
    publish_(run, task.incident_id, advice);
    Task& done = tasks_.at(run);
    done.finished = true;
    done.check_due = false;
    // One that is not there even now would only be offered again.
    const bool gone_twice =
        offer == done.offer && std::ranges::all_of(version, &std::string::empty);
    done.offer = gone_twice ? "" : offer;
    done.offer_version = std::move(version);
  }
}

}  // namespace nanwatch
