#pragma once

#include <string>
#include <vector>

#include "ingest/one_shot.h"
#include "ingest/sweep/run_finder.h"

namespace nanwatch {

struct SweepRun {
  Verdict verdict;
  std::vector<std::string> paths;  // As FoundRun's.
};

// The run that is read from these logs, with the parsers and rules of `model`.
[[nodiscard]] RunSpec spec_of(const FoundRun& run, const RunSpec& model);

// Finds the runs under `model.paths` and reads each to its end, into the database if there is one.
// It says on stderr what it leaves out. Throws when a path names nothing, or there is no run.
[[nodiscard]] std::vector<SweepRun> read_each_run(const RunSpec& model, const std::string& database,
                                                  const Progress& progress);

// Guards a command that takes `spec` for one run. Throws when its one path plainly holds several,
// and says so on stderr when its paths may. `remedy` is the command that reads them apart.
void doubt_one_run(const RunSpec& spec, std::string_view remedy);

}  // namespace nanwatch
