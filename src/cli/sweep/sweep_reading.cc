#include "cli/sweep/sweep_reading.h"

#include <algorithm>

#include "cli/checkpoint_advice.h"
#include "render/sweep/run_list.h"
#include "util/error.h"

namespace nanwatch {
namespace {

std::vector<SweepRun> runs_of(const ReadOptions& options) {
  if (options.paths.empty() && options.database.empty()) {
    throw Error(
        "there is nothing to read\n  fix: name a folder or a glob, or a database with --db");
  }
  if (!options.run.empty()) throw Error("each run is named after its path\n  fix: leave out --run");
  const RunSpec model = run_spec_of(options);
  if (options.paths.empty()) {
    std::vector<SweepRun> runs;
    for (Verdict& verdict : read_all_stored(model, options.database))
      runs.push_back({std::move(verdict)});
    return runs;
  }
  ProgressBar bar("reading", "runs");
  return read_each_run(model, options.database,
                       [&](std::uint64_t done, std::uint64_t total) { bar.update(done, total); });
}

}  // namespace

std::vector<SweepRun> read_sweep(const ReadOptions& options, ScanSession* session) {
  std::vector<SweepRun> runs = runs_of(options);
  if (session != nullptr) {
    for (auto& [verdict, paths] : runs)
      verdict.resume =
          advice_after(verdict, {.paths = paths, .database = options.database}, *session);
  }
  std::ranges::sort(runs, is_worse, &SweepRun::verdict);
  return runs;
}

}  // namespace nanwatch
