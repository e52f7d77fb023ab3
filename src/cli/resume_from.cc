#include <unistd.h>

#include "cli/commands.h"
#include "cli/scan_session.h"
#include "util/error.h"
#include "util/files.h"
#include "util/log.h"

namespace nanwatch {
namespace {

struct Arguments {
  std::vector<std::string> paths;
  ScanOptions scan{.device = "cpu"};
};

int run_resume_from(const Arguments& arguments) {
  if (arguments.paths.empty()) throw Error("resume-from needs checkpoints, or their folder");
  ScanSession session(arguments.scan);
  if (session.served()) return 0;
  Survey survey(find_checkpoints(arguments.paths, NamedFiles::kAreCheckpoints),
                [&](const Checkpoint& checkpoint) { return session.scan(checkpoint); });
  const std::optional<std::size_t> newest = survey.newest_usable();
  for (std::size_t i = survey.checkpoints().size(); i-- > (newest ? *newest + 1 : 0);) {
    if (const std::optional<ScanResult>& result = survey.scanned(i)) {
      log::info("passed over {}: {}", result->checkpoint.path, result->objection());
    }
  }
  if (!newest) {
    log::error("no usable checkpoint");
    return 1;
  }
  if (!write_all(STDOUT_FILENO, survey.checkpoints()[*newest].path + '\n')) {
    throw Error("cannot write the result: {}", errno_text());
  }
  return 0;
}

}  // namespace

Command resume_from_command() {
  const auto arguments = std::make_shared<Arguments>();
  Command command{
      .name = "resume-from",
      .summary = "Print the checkpoint to resume from, and nothing else",
      .examples = "  checkpoint=$(nanwatch resume-from exp/) || exit",
      .options = {{"PATH", &arguments->paths, "", "Checkpoint files, folders or globs"}},
      .run = [arguments] { return run_resume_from(*arguments); }};
  std::ranges::move(scan_options(arguments->scan), std::back_inserter(command.options));
  return command;
}

}  // namespace nanwatch
