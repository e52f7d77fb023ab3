#include "resume/scan_reaction.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "util/log.h"

namespace nanwatch {
namespace {

const Incident* open_divergence(const RunStatus& run) {
  const auto found = std::ranges::find_if(run.incidents, [](const Incident& incident) {
    return incident.kind == Incident::Kind::kDivergence && incident.state == Incident::State::kOpen;
  });
  return found == run.incidents.end() ? nullptr : &*found;
}

std::string question_of(const Verdict& verdict) {
  return fmt::format("attempt {}, sound until {}", verdict.number,
                     position_text(verdict.safe_until.value_or(Position{}), "step"));
}

}  // namespace

std::optional<ResumeAdvice> stored_advice(const Verdict& verdict, const std::string& stored) try {
  const Json json = Json::parse(stored);
  if (verdict.status != Status::kDiverged || json.at("question") != question_of(verdict)) return {};
  return resume_advice_from(json);
} catch (const Json::exception&) {
  return std::nullopt;
}

ScanReaction::ScanReaction(Ledger& ledger, Scan scan, Publish publish)
    : ledger_(ledger),
      scan_(std::move(scan)),
      publish_(std::move(publish)),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

ScanReaction::~ScanReaction() {
  const std::lock_guard lock(mutex_);
  for (auto& [run, task] : tasks_) task.cancel.request_stop();
  tasks_.clear();
}

void ScanReaction::update(const RunStatus& run) {
  const Incident* incident = run.verdict->wants_scan ? open_divergence(run) : nullptr;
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

  // A stored result that found nothing is worth another look: the paths may have been corrected.
  std::optional<ResumeAdvice> advice =
      stored_advice(*run.verdict, ledger_.read(resume_key(run.name))[resume_key(run.name)]);
  if (advice && (advice->found == 0 || !advice->problem.empty())) advice.reset();
  Task& task = tasks_[run.name] = {incident->id, question, history_of(*run.verdict, run.paths),
                                   run.fresh, advice.has_value()};
  task.history.run = run.name;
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
    }
    lock.lock();
    if (task.cancel.stop_requested()) continue;

    const std::string& run = task.history.run;
    if (!advice.problem.empty()) log::warning("{}: {}", run, advice.problem);
    Json json = {{"question", task.question}};
    add_resume_json(advice, json);
    ledger_.put(resume_key(run), json_text(json));
    publish_(run, task.incident_id, advice);
    tasks_.at(run).finished = true;
  }
}

}  // namespace nanwatch
