#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ingest/run_spec.h"
#include "ingest/sweep/run_groups.h"

namespace nanwatch {

struct FoundRun {
  std::string name;  // Its path from the folder that holds all the runs. No two have the same.
  std::vector<std::string> logs;
  // The same as `why` would be given: the folders that no other run has a file in, where its
  // checkpoints may be too, and the logs outside them.
  std::vector<std::string> paths;
  bool is_known = false;  // It has begun with a record or with trouble, so it is no stray file.
};

struct FoundRuns {
  std::vector<FoundRun> runs;    // In the order of their paths, numbers by value.
  int fresh_starts = 0;          // Those with records that resume none of the others.
  bool plainly_several = false;  // They cannot be taken for attempts or ranks of one run.
  Discovery discovery;           // Without its logs.
};

// Finds the runs under files, folders and globs, by the words of each log's path and its first
// records. Use it from one thread at a time.
class RunFinder {
 public:
  RunFinder(std::vector<std::string> paths,
            const std::shared_ptr<const ParsersAndRules>& parsers_and_rules,
            std::shared_ptr<FileSystem> files);

  // A later search opens only the logs that are new, or had too few records to tell.
  [[nodiscard]] FoundRuns search(Sweep sweep);
  // As search(), but opens nothing and finds nothing when the paths' words allow only one run.
  [[nodiscard]] FoundRuns search_for_several();

 private:
  struct Known {
    PathWords words;
    LogStartReader reader;
  };

  [[nodiscard]] Discovery list_logs();
  [[nodiscard]] FoundRuns sort_into_runs(Discovery found, Sweep sweep);

  std::vector<std::string> paths_;
  std::shared_ptr<FileSystem> files_;
  RunDecoders decoders_;
  std::string base_;  // The folder that holds all of `paths_`, with its slash; empty for ".".
  std::map<std::string, Known> known_;
};

}  // namespace nanwatch
