#include "cli/options/scan_options.h"

#include <unistd.h>

#include <filesystem>

#include "cli/commands.h"
#include "daemon/daemon.h"
#include "resume/scan_process.h"
#include "resume/scan_reaction.h"
#include "util/error.h"

namespace nanwatch {
namespace {

constexpr const char* kCommand = "scan-for-daemon";

std::vector<std::string> child_command(const DaemonScanOptions& options) {
  std::vector<std::string> words;
  // The launcher is the user's own command line, so a shell splits it. No path passes through it.
  if (!options.launcher.empty()) words = {"sh", "-c", "exec " + options.launcher + " \"$@\"", "sh"};
  words.insert(words.end(), {std::filesystem::read_symlink("/proc/self/exe"), kCommand,
                             "--device=" + options.scan.device,
                             fmt::format("--scan-threads={}", *options.scan.threads),
                             fmt::format("--scan-rate={}", *options.scan.megabytes_per_second)});
  if (!options.keep_folder.empty()) words.push_back("--keep-dir=" + options.keep_folder);
  // Without a launcher of its own, the child would take the daemon's fellow tasks for its helpers.
  if (!options.launcher.empty() && !options.scan.share_folder.empty()) {
    words.push_back("--share-dir=" + options.scan.share_folder);
  }
  return words;
}

}  // namespace

std::vector<Option> scan_options(ScanOptions& options) {
  const std::string threads =
      options.threads ? std::to_string(*options.threads) : "one a core, up to 16";
  return {
      {"--device",
       &options.device,
       "WHERE",
       "Where to count; auto takes a GPU that has room to spare (default: " + options.device + ")",
       {"auto", "cpu", "cuda"}},
      {"--scan-threads", &options.threads, "N",
       "Threads that read checkpoints (default: " + threads + ")"},
      {"--scan-rate", &options.megabytes_per_second, "MB",
       fmt::format("Most MB to read a second, over all tasks; 0 is no limit (default: {})",
                   options.megabytes_per_second.value_or(0))},
      {"--share-dir", &options.share_folder, "DIR",
       "Where the tasks of srun or mpirun meet (default: the current folder)"},
  };
}

std::vector<Option> daemon_scan_options(DaemonScanOptions& options) {
  std::vector<Option> all = {
      {"--no-scan", &options.no_scan, "", "Never read checkpoints"},
      {"--keep-dir", &options.keep_folder, "DIR",
       "Copy the checkpoint to resume from here, before the trainer deletes it"},
      {"--scan-launcher", &options.launcher, "COMMAND",
       "Start the scan through this, such as 'srun -n 4 --gpus 4'"}};
  std::ranges::move(scan_options(options.scan), std::back_inserter(all));
  return all;
}

void add_scan(Daemon& daemon, const DaemonScanOptions& options) {
  if (options.no_scan) {
    if (options.keep_folder.empty()) return;
    throw Error("--keep-dir copies what the scan chooses\n  fix: leave out --no-scan");
  }
  static_cast<void>(engine_settings(options.scan));
  if (!options.keep_folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(options.keep_folder, error);
    if (error || ::access(options.keep_folder.c_str(), W_OK) != 0) {
      throw Error("--keep-dir {}: {}", options.keep_folder, error ? error.message() : errno_text());
    }
  }
  daemon.add_reaction(std::make_unique<ScanReaction>(
      daemon.key_values(),
      [command = child_command(options)](const RunHistory& history, const std::stop_token& stop) {
        return scan_in_child(command, history, stop);
      },
      std::bind_front(&Daemon::set_resume_advice, &daemon),
      options.keep_folder.empty() ? ScanReaction::Copies::kNone : ScanReaction::Copies::kKept));
}

void add_folder_watch(Daemon& daemon, const DaemonScanOptions& options,
                      FolderWatch::Settings watch) {
  if (!options.no_scan) {
    // The job is at work, so its GPUs and its allocation are not ours to use.
    DaemonScanOptions modest{.scan = options.scan};
    modest.scan.device = "cpu";
    std::vector<std::string> command = child_command(modest);
    watch.advise = std::bind_front(scan_in_child, command);
    command.emplace_back("--inspect");
    watch.inspect = std::bind_front(inspect_in_child, command);
  }
  watch.publish = std::bind_front(&Daemon::set_survey, &daemon, watch.run);
  daemon.add_reaction(std::make_unique<FolderWatch>(std::move(watch)));
}

Command scan_child_command() {
  const auto options = std::make_shared<DaemonScanOptions>();
  const auto inspect = std::make_shared<bool>(false);
  std::vector<Option> flags = daemon_scan_options(*options);
  flags.push_back({"--inspect", inspect.get()});
  return {.name = kCommand, .options = std::move(flags), .run = [options, inspect] {
            return *inspect ? answer_inspection_request(options->scan)
                            : answer_scan_request(options->scan, options->keep_folder);
          }};
}

}  // namespace nanwatch
