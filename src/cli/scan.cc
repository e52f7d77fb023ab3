#include <fmt/ranges.h>
#include <unistd.h>

#include <limits>

#include "cli/commands.h"
#include "cli/options/scan_options.h"
#include "render/scan_answer.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

struct ScanArguments {
  std::vector<std::string> paths;
  ScanOptions scan{.device = "auto"};
  bool json = false;
  bool all = false;
};

int run_scan(const ScanArguments& arguments) {
  if (arguments.paths.empty()) throw Error("scan needs a checkpoint, or a folder that holds some");
  ScanSession session(arguments.scan);
  if (session.served()) return 0;
  std::vector<Checkpoint> checkpoints =
      find_checkpoints(arguments.paths, NamedFiles::kAreCheckpoints);
  if (checkpoints.empty()) {
    throw Error("no checkpoint under {}\n  fix: name a file itself if its extension is unusual",
                fmt::join(arguments.paths, ", "));
  }
  ScanCache scans = session.scan_all(std::move(checkpoints));
  std::optional<std::string> resume_from;
  if (const auto newest = scans.newest_usable()) resume_from = scans.checkpoints()[*newest].path;

  const std::size_t listed = arguments.all ? std::numeric_limits<std::size_t>::max() : 5;
  const std::string output =
      arguments.json ? scan_answer_json(scans, resume_from, session.engine())
                     : scan_answer_text(scans, resume_from, session.device_text(), listed);
  if (!write_all(STDOUT_FILENO, output)) throw Error("cannot write the result: {}", errno_text());
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) {
    if (!scans.result(i).usable()) return 1;
  }
  return 0;
}

}  // namespace

Command scan_command() {
  const auto arguments = std::make_shared<ScanArguments>();
  Command command{
      .name = "scan",
      .summary = "Count NaN and Inf in each tensor of checkpoints",
      .examples =
          "  nanwatch scan exp/\n"
          "  nanwatch scan --device cuda --json exp/epoch-12.pt\n"
          "  srun -n 8 nanwatch scan /shared/run/step-4000",
      .options = {{"PATH", &arguments->paths, "", "Checkpoint files, folders or globs"},
                  {"--json", &arguments->json, "", "Print JSON, with every tensor"},
                  {"--all", &arguments->all, "", "List every damaged tensor, not only the worst"}},
      .run = [arguments] { return run_scan(*arguments); }};
  std::ranges::move(scan_options(arguments->scan), std::back_inserter(command.options));
  return command;
}

}  // namespace nanwatch
