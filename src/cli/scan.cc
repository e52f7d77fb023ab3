#include <fmt/ranges.h>
#include <unistd.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/scan_session.h"
#include "render/scan_json.h"
#include "render/scan_text.h"
#include "util/error.h"
#include "util/files.h"
#include "util/text.h"

namespace nanwatch {
namespace {

struct ScanArguments {
  std::vector<std::string> paths;
  ScanOptions scan{.device = "auto"};
  bool json = false;
  bool all = false;
};

// Under one bar. Every result is in the scans, so it never calls the scan function again.
ScanCache scan_all(std::vector<Checkpoint> checkpoints, ScanSession& session) {
  ProgressBar bar("scanning");
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const Checkpoint& checkpoint : checkpoints) total += checkpoint.bytes();
  ScanCache scans(std::move(checkpoints), [&](const Checkpoint& checkpoint) {
    const auto bytes = static_cast<double>(checkpoint.bytes());
    ScanResult result = session.scan(checkpoint, [&](double fraction) {
      bar.update(done + static_cast<std::uint64_t>(fraction * bytes), total);
    });
    done += static_cast<std::uint64_t>(bytes);
    return result;
  });
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) scans.result(i);
  return scans;
}

std::string as_json(const ScanCache& scans, const std::optional<std::string>& resume_from,
                    const ScanEngine& engine) {
  Json answer = {
      {"schema", 1},
      {"device", engine.on_gpu() ? "cuda" : "cpu"},
      {"device_note", engine.device_note().empty() ? Json() : Json(engine.device_note())},
      {"resume_from", json_or_null(resume_from)},
      {"checkpoints", Json::array()}};
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) {
    answer["checkpoints"].push_back(scan_result_json(*scans.scanned(i)));
  }
  return json_text(answer, 1) + '\n';
}

std::string as_text(const ScanCache& scans, const std::optional<std::string>& resume_from,
                    const std::string& device, std::size_t listed) {
  const Palette palette = Palette::for_stream(STDOUT_FILENO);
  std::string text;
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) {
    text += scan_result_text(*scans.scanned(i), palette, listed);
  }
  text += "\nresume from  ";
  text += resume_from ? palette.strong(printable(*resume_from))
                      : palette.bad("nothing: no checkpoint here is usable");
  if (!device.empty()) text += "\ncounted on   " + printable(device);
  return text + '\n';
}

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
  ScanCache scans = scan_all(std::move(checkpoints), session);
  std::optional<std::string> resume_from;
  if (const auto newest = scans.newest_usable()) resume_from = scans.checkpoints()[*newest].path;

  const std::size_t listed = arguments.all ? std::numeric_limits<std::size_t>::max() : 5;
  const std::string output = arguments.json
                                 ? as_json(scans, resume_from, session.engine())
                                 : as_text(scans, resume_from, session.device_text(), listed);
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
