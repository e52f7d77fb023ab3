#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/checkpoint_advice.h"
#include "cli/commands.h"
#include "cli/options/scan_options.h"
#include "cli/with_config.h"
#include "render/resume_reasons.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

struct ResumeArguments {
  ReadOptions read;
  ScanOptions scan{.device = "cpu"};
};

// A folder need not hold a log, but one that was named must be understood.
Verdict verdict_of(const ReadOptions& logs) {
  if (logs.paths.empty()) return {};
  Verdict verdict = read_verdict(logs);
  if (!std::ranges::all_of(logs.paths, [](const std::string& path) {
        return std::filesystem::is_directory(path) || path.find_first_of("*?[") != path.npos;
      })) {
    require_recognised(verdict);
  }
  return verdict;
}

int run_resume_from(const ResumeArguments& arguments) {
  if (arguments.read.paths.empty()) throw Error("resume-from needs checkpoints, or their folder");
  ScanSession session(arguments.scan);
  if (session.served()) return 0;
  const Verdict verdict = verdict_of(logs_only(arguments.read));
  const ResumeAdvice advice =
      session.advice_for(history_of(verdict, arguments.read.paths), ScanGoal::kResumeOnly);
  log_resume_reasons(verdict, advice);
  if (!advice.resume_from) return 1;
  if (!write_all(STDOUT_FILENO, *advice.resume_from + '\n')) {
    throw Error("cannot write the result: {}", errno_text());
  }
  return 0;
}

}  // namespace

Command resume_from_command() {
  const auto arguments = std::make_shared<ResumeArguments>();
  Command command{
      .name = "resume-from",
      .summary = "Print the checkpoint to resume from, and nothing else",
      .examples =
          "  checkpoint=$(nanwatch resume-from exp/ slurm-*.out) || exit\n\n"
          "Exit status: 0, or 1 with nothing printed when no checkpoint is safe.",
      .options = {{"PATH", &arguments->read.paths, "", "Checkpoints, logs, folders or globs"},
                  {"--run", &arguments->read.run, "NAME", "One of the runs in the --config file"}},
      .run = [arguments] { return run_resume_from(*arguments); }};
  std::ranges::move(parser_and_rule_options(arguments->read), std::back_inserter(command.options));
  std::ranges::move(scan_options(arguments->scan), std::back_inserter(command.options));
  return with_config(std::move(command), arguments->read);
}

}  // namespace nanwatch
