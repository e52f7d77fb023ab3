#include <unistd.h>

#include "cli/checkpoint_advice.h"
#include "cli/commands.h"
#include "cli/options/scan_options.h"
#include "cli/reading.h"
#include "cli/with_config.h"
#include "render/answer_text.h"
#include "render/verdict_json.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

struct WhyOptions {
  ReadOptions read;
  bool json = false;
  bool no_scan = false;
  bool strict = false;
  ScanOptions scan{.device = "cpu"};
};

int why(const WhyOptions& options) {
  ScanSession session(options.scan);
  if (session.served()) return 0;
  const ReadOptions logs = logs_only(options.read);
  if (logs.paths.empty() && !options.read.paths.empty()) {
    throw Error("these are checkpoints, not logs\n  fix: add a log, or use `nanwatch scan`");
  }
  Verdict verdict = read_verdict(logs, "ls");
  if (!verdict.latest().failure) require_recognised(verdict);
  if (!options.no_scan) verdict.resume = advice_after(verdict, options.read, session);
  const std::string text = options.json ? verdict_json_text(verdict, 2) + '\n'
                                        : answer_text(verdict, Palette::for_stream(STDOUT_FILENO));
  if (!write_all(STDOUT_FILENO, text)) throw Error("cannot write the answer: {}", errno_text());
  if (verdict.troubled() || (options.strict && verdict.latest().failure)) return 1;
  return verdict.latest().status == Status::kUnknown ? 2 : 0;
}

}  // namespace

Command why_command() {
  const auto options = std::make_shared<WhyOptions>();
  std::vector<Option> flags = read_options(options->read);
  flags.push_back({"--db", &options->read.database, "FILE",
                   "Also store the series here; with no PATH, answer from it"});
  flags.push_back({"--json", &options->json, "", "Print the answer as JSON"});
  flags.push_back({"--no-scan", &options->no_scan, "", "Do not scan a dead run's checkpoints"});
  flags.push_back({"--strict", &options->strict, "", "Exit with 1 after any failure too"});
  for (Option& flag : scan_options(options->scan)) flags.push_back(std::move(flag));
  return with_config(
      {.name = "why",
       .summary = "Read logs to the end and say whether, when and why the run died",
       .examples = "  nanwatch why slurm-4711.out exp/\n"
                   "  kubectl logs trainer-0 | nanwatch why - --json\n"
                   "  nanwatch why --db nanwatch.db\n\n"
                   "Exit status: 0, or 1 when the run diverged or stalled, or 2 when no training "
                   "was recognised.",
       .options = std::move(flags),
       .run = [options] { return why(*options); }},
      options->read);
}

}  // namespace nanwatch
