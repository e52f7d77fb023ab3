
#include <algorithm>

#include "cli/checkpoint_advice.h"
#include "cli/commands.h"
#include "cli/with_config.h"
#include "render/series_answer.h"
#include "series/table.h"
#include "series/text.h"
#include "store/scratch_database.h"
#include "util/error.h"

namespace nanwatch {
namespace {

struct SeriesOptions : SeriesRequest {
  ReadOptions read;
  std::optional<std::int64_t> attempt;
  std::optional<std::int64_t> rank;
};

void check_usage(const SeriesOptions& options) {
  if (options.all_metrics && !options.table.metrics.empty()) {
    throw Error("--all-metrics and --metric exclude each other");
  }
  if (!options.points) return;
  if (*options.points < kFewestPoints || *options.points > kMostPoints) {
    throw Error("--points must be from {} to {}", kFewestPoints, kMostPoints);
  }
  if (options.all_metrics || options.table.metrics.size() > 1) {
    throw Error("--points takes one metric at a time");
  }
}

// Stores the logs, if there are any, and names their run. A stored run needs no verdict.
std::string run_in_database(const ReadOptions& logs) {
  if (!logs.paths.empty() || logs.database.empty()) {
    const Verdict verdict = read_verdict(logs);
    require_recognised(verdict);
    return verdict.run;
  }
  const std::vector<std::string> names = stored_run_names(logs.database);
  if (logs.run.empty() && names.size() == 1) return names.front();
  if (std::ranges::count(names, logs.run) > 0) return logs.run;
  return read_verdict(logs).run;  // Throws, naming the choices.
}

int series(const SeriesOptions& options) {
  check_usage(options);
  ReadOptions logs = logs_only(options.read);
  if (logs.paths.empty() && !options.read.paths.empty()) {
    throw Error("these are checkpoints, not logs");
  }
  std::optional<ScratchDatabase> scratch;
  if (logs.database.empty() && !logs.paths.empty()) logs.database = scratch.emplace().path();
  SeriesSelection selection{run_in_database(logs), options.attempt, options.rank};
  print_series(logs.database, std::move(selection), options);
  return 0;
}

}  // namespace

Command series_command() {
  const auto options = std::make_shared<SeriesOptions>();
  std::vector<Option> flags = read_options(options->read);
  flags.insert(
      flags.end(),
      {{"--db", &options->read.database, "FILE",
        "Also store the series here; with no PATH, read from it"},
       {"--metric", &options->table.metrics, "NAME",
        "A metric; repeat for more (default: the loss)"},
       {"--all-metrics", &options->all_metrics, "", "Every metric"},
       {"--list", &options->list, "", "Only list the metrics"},
       {"--rank", &options->rank, "N", "Only this rank"},
       {"--attempt", &options->attempt, "N",
        "Only this attempt (default: all, or the latest with --points)"},
       {"--phase", &options->table.phase, "PHASE", "Only this phase", {"train", "validation"}},
       {"--points", &options->points, "N", "Downsample to N rows or fewer, keeping spikes and NaN"},
       {"--json", &options->table.json, "", "Print JSON instead of CSV"}});
  return with_config(
      {.name = "series",
       .summary = "Print a metric's history as CSV or JSON",
       .examples = "  nanwatch series exp/log/ > loss.csv\n"
                   "  nanwatch series exp/log/ --list\n"
                   "  nanwatch series slurm-4711.out --metric lr --metric grad_scale --rank 0\n"
                   "  nanwatch series --db nanwatch.db --points 500 --json",
       .options = std::move(flags),
       .run = [options] { return series(*options); }},
      options->read);
}

}  // namespace nanwatch
