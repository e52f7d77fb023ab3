
#include <algorithm>

#include "cli/checkpoint_advice.h"
#include "cli/commands.h"
#include "cli/options/scan_options.h"
#include "cli/sweep/sweep_reading.h"
#include "cli/with_config.h"
#include "render/page.h"
#include "render/report_file.h"
#include "resume/listing/for_report.h"
#include "store/scratch_database.h"
#include "util/error.h"

namespace nanwatch {
namespace {

struct ReportOptions {
  ReadOptions read;
  std::string output;
  bool each = false;
  bool no_scan = false;
  ScanOptions scan{.device = "cpu"};
};

int report(const ReportOptions& options) {
  ScanSession session(options.scan);
  if (session.served()) return 0;
  check_report_path(options.output);
  ReadOptions logs = logs_only(options.read);
  if (logs.paths.empty() && !options.read.paths.empty()) {
    throw Error("these are checkpoints, not logs\n  fix: add a log, or use `nanwatch scan`");
  }
  std::optional<ScratchDatabase> scratch;
  if (logs.database.empty() && !logs.paths.empty()) logs.database = scratch.emplace().path();
  ScanSession* const scans = options.no_scan ? nullptr : &session;
  const auto reported = [&](Verdict verdict, const std::vector<std::string>& paths) {
    std::vector<ListedCheckpoint> checkpoints = listing_for_report(verdict, paths, scans);
    return ReportedRun{std::move(verdict), std::move(checkpoints)};
  };
  if (options.each) {
    std::vector<ReportedRun> runs;
    for (SweepRun& run : read_sweep(logs, scans))
      runs.push_back(reported(std::move(run.verdict), run.paths));
    write_report(options.output, sweep_report_page(runs, logs.database));
    return 0;
  }
  Verdict verdict = read_verdict(logs, "report --each");
  if (!verdict.latest().failure) require_recognised(verdict);
  if (!options.no_scan) verdict.resume = advice_after(verdict, options.read, session);
  write_report(options.output,
               report_page(reported(std::move(verdict), options.read.paths), logs.database));
  return 0;
}

}  // namespace

Command report_command() {
  const auto options = std::make_shared<ReportOptions>();
  std::vector<Option> flags = read_options(options->read);
  flags.insert(flags.end(),
               {{"-o,--output", &options->output, "FILE", "The page to write, or - for stdout"},
                {"--db", &options->read.database, "FILE",
                 "Also store the series here; with no PATH, report from it"},
                {"--each", &options->each, "", "Report on each run that `ls` finds"},
                {"--no-scan", &options->no_scan, "", "Do not scan a dead run's checkpoints"}});
  std::ranges::move(scan_options(options->scan), std::back_inserter(flags));
  return with_config(
      {.name = "report",
       .summary = "Write the verdict, curves and evidence as one web page that works offline",
       .examples = "  nanwatch report slurm-4711.out exp/ -o report.html\n"
                   "  nanwatch report --each sweep/ -o sweep.html\n"
                   "  nanwatch report --db nanwatch.db --run exp -o report.html\n\n"
                   "Exit status: 0 once the page is written, whatever the verdict.",
       .options = std::move(flags),
       .run = [options] { return report(*options); }},
      options->read);
}

}  // namespace nanwatch
