#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "model/key_value_store.h"
#include "model/run_status.h"

namespace nanwatch {

class MemoryStore : public KeyValueStore {
 public:
  std::map<std::string, std::string> read(std::string_view prefix) const override {
    const std::lock_guard lock(mutex_);
    auto found = entries_;
    std::erase_if(found, [&](const auto& entry) { return !entry.first.starts_with(prefix); });
    return found;
  }
  void put(std::string key, std::string value) override {
    const std::lock_guard lock(mutex_);
    entries_[key] = std::move(value);
  }
  void erase(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    entries_.erase(key);
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> entries_;
};

// A run that a test edits between the statuses it hands out.
struct TestRun {
  Verdict verdict;
  std::vector<Incident> incidents;
  bool fresh = true;

  TestRun() {
    verdict.run = "exp";
    verdict.latest().status = Status::kHealthy;
    verdict.latest().workers.resize(2);
  }

  TestRun& diverge() {
    verdict.latest().status = Status::kDiverged;
    verdict.latest().onset.emplace();
    verdict.latest().onset->file = "train.log";
    verdict.latest().onset->line = 12;
    verdict.latest().onset->position.step = 73;
    verdict.latest().onset->values = "simple_loss=nan";
    incidents.push_back({.id = "i" + std::to_string(incidents.size() + 1),
                         .rule = "nan_onset",
                         .summary = "diverged at step 73",
                         .opened = WallTime(std::chrono::hours(1))});
    return bad_line();
  }

  TestRun& bad_line() {
    ++verdict.latest().workers[0].nonfinite_records;
    return *this;
  }

  TestRun& confirm() {
    verdict.latest().confirmed = verdict.latest().may_stop = true;
    return *this;
  }

  TestRun& recover() {
    verdict.latest().status = Status::kRecovered;
    verdict.latest().confirmed = verdict.latest().may_stop = false;
    incidents.back().state = Incident::State::kRecovered;
    return *this;
  }

  [[nodiscard]] RunStatus status() const {
    return {.name = verdict.run,
            .verdict = std::make_shared<Verdict>(verdict),
            .incidents = incidents,
            .caught_up = true,
            .fresh = fresh};
  }
};

// Whether the condition came true. The limit only ends a hung test.
template <typename Condition>
bool eventually(Condition condition) {
  for (int turn = 0; turn < 12000 && !condition(); ++turn) std::this_thread::sleep_for(Duration(5));
  return condition();
}

}  // namespace nanwatch
