#include <unistd.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/options/scan_options.h"
#include "cli/sweep/sweep_reading.h"
#include "cli/with_config.h"
#include "render/sweep/run_list.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

struct LsOptions {
  ReadOptions read;
  bool json = false;
  bool no_scan = false;
  bool strict = false;
  ScanOptions scan{.device = "cpu"};
};

int ls(LsOptions options) {
  ScanSession session(options.scan);
  if (session.served()) return 0;
  if (options.read.paths.empty() && options.read.database.empty()) options.read.paths = {"."};
  std::vector<Verdict> runs;
  for (SweepRun& run : read_sweep(options.read, options.no_scan ? nullptr : &session))
    runs.push_back(std::move(run.verdict));
  const std::string text = options.json
                               ? runs_json_text(runs) + '\n'
                               : run_table(runs, wall_now(), Palette::for_stream(STDOUT_FILENO));
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write the list: {}", errno_text());
  const auto is_dead = [](const Verdict& run) { return run.troubled() || run.latest().failure; };
  return options.strict && std::ranges::any_of(runs, is_dead) ? 1 : 0;
}

}  // namespace

Command ls_command() {
  const auto options = std::make_shared<LsOptions>();
  std::vector<Option> flags = {
      {"PATH", &options->read.paths, "", "Folders, quoted globs or logs (default: .)"},
      {"--db", &options->read.database, "FILE",
       "Also store the series here; with no PATH, list its runs"},
      {"--json", &options->json, "", "Print each run's whole answer as JSON"},
      {"--no-scan", &options->no_scan, "", "Do not scan dead runs' checkpoints"},
      {"--strict", &options->strict, "", "Exit with 1 when a run is dead"}};
  std::ranges::move(parser_and_rule_options(options->read), std::back_inserter(flags));
  std::ranges::move(scan_options(options->scan), std::back_inserter(flags));
  return with_config({.name = "ls",
                      .summary = "Find the runs under a folder, and print a line each, worst first",
                      .examples = "  nanwatch ls sweep/\n"
                                  "  nanwatch ls 'slurm-4711_*.out' --json\n"
                                  "  nanwatch ls --db nanwatch.db\n\n"
                                  "Exit status: 0, or 2 when there is no run.",
                      .options = std::move(flags),
                      .run = [options] { return ls(*options); }},
                     options->read);
}

}  // namespace nanwatch
