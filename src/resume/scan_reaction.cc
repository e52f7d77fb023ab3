#include "resume/scan_reaction.h"

#include <fmt/core.h>

#include <algorithm>

#include "resume/stored_advice.h"
#include "util/log.h"

namespace nanwatch {
namespace {

const Incident* incident_to_scan_for(const RunStatus& run) {
  const Attempt& attempt = run.verdict->latest();
  const bool diverged = attempt.status == Status::kDiverged;
  if (diverged ? !attempt.wants_scan : !needs_resuming(attempt)) return nullptr;
  const auto found = std::ranges::find_if(run.incidents, [&](const Incident& incident) {
    return incident.state == Incident::State::kOpen && incident.kind != Incident::Kind::kRule &&
           (incident.kind == Incident::Kind::kDivergence) == diverged;
  });
  return found == run.incidents.end() ? nullptr : &*found;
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
    if (incident != nullptr && task.incident_id == incident->id && task.question == question)
      return;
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
  task.history.run = run.name;
  task.history.kept = stored_copy(entry);
  task.history.read_at = wall_now();
  publish_(run.name, incident->id,
           advice.value_or(ResumeAdvice{.state = ResumeAdvice::State::kScanning}));
  wake_.notify_one();
}

bool ScanReaction::busy() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(tasks_, [](const auto& task) { return !task.second.finished; });
}

ScanReaction::Task* ScanReaction::next_task() {
  Task* next = nullptr;
  for (auto& [run, task] : tasks_) {
    if (!task.finished && (next == nullptr || (task.fresh && !next->fresh))) next = &task;
  }
  return next;
}

void ScanReaction::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return next_task() != nullptr; })) {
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
    lock.lock();
    if (task.cancel.stop_requested()) continue;

    const std::string& run = task.history.run;
    if (!advice.problem.empty()) log::warning("{}: {}", run, advice.problem);
    key_values_.put(resume_key(run), advice_entry(task.question, advice));
    publish_(run, task.incident_id, advice);
    tasks_.at(run).finished = true;
  }
}

}  // namespace nanwatch
