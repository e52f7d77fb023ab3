#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/call_budget.h"
#include "daemon/read_pool.h"
#include "ingest/run_spec.h"

namespace nanwatch {

// Runs that are looked for again and again, so that new ones are picked up. Use it from the loop's
// thread only.
class RunFamily {
 public:
  struct Found {
    std::vector<RunSpec> runs;
    std::vector<std::string> missing;   // Given paths that name nothing.
    std::vector<std::string> problems;  // Each is logged once.
    std::size_t network_calls = 0;
  };
  // Runs on a worker, one call at a time.
  using Search = std::function<Found()>;

  struct Owner {
    std::function<std::string(RunSpec)> add_run;  // Gives its name. An Error refuses it.
    // `more` has the run's new paths, and all of its `found_in`.
    std::function<void(const std::string& run, const RunSpec& more)> extend_run;
    CallBudget& budget;
  };

  // A run for each folder that matches. `model.paths` are relative to it.
  [[nodiscard]] static Search in_folders(std::string glob, RunSpec model,
                                         std::shared_ptr<FileSystem> files);
  // The runs that `ls` finds under `model.paths`.
  [[nodiscard]] static Search each_under(RunSpec model, std::shared_ptr<FileSystem> files);

  RunFamily(std::string label, Search search, Owner owner);

  // Starts a search, unless the last one was costly and recent. A path stays with the run that
  // first had it. The family must outlive the pool's deliveries.
  void search(ReadPool& pool);
  [[nodiscard]] bool searched() const { return searched_; }
  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }

 private:
  void take(RunSpec spec);

  std::string label_;
  Search search_;
  Owner owner_;
  std::unordered_map<std::string, std::string> run_by_path_;  // Empty for a run that was refused.
  std::unordered_map<std::string, std::vector<std::string>> found_in_;  // By run.
  std::vector<std::string> missing_;
  std::vector<std::string> problems_;
  Clock::time_point next_search_;
  bool searched_ = false;
};

}  // namespace nanwatch
