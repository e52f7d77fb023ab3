#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "daemon/read_pool.h"
#include "ingest/run_spec.h"
#include "tail/file_system.h"

namespace nanwatch {

// The runs in the folders that match a glob. Use it from the loop's thread only.
class RunFamily {
 public:
  // May throw Error to refuse the run, which is logged.
  using AddRun = std::function<void(RunSpec)>;

  // `model.paths` are relative to each folder.
  RunFamily(std::string folder_glob, RunSpec model, AddRun add_run);

  // Adds a run for each folder that is new. The family must outlive the pool's deliveries.
  void search(ReadPool& pool, std::shared_ptr<FileSystem> files);
  [[nodiscard]] bool searched() const { return searched_; }

 private:
  void add(const std::string& folder);

  std::string glob_;
  RunSpec model_;
  AddRun add_run_;
  std::set<std::string> folders_;
  bool searching_ = false;
  bool searched_ = false;
};

}  // namespace nanwatch
