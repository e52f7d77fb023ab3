#include "cli/scan_child.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/commands.h"
#include "resume/advice_json.h"
#include "resume/live_scan.h"
#include "resume/scan_reaction.h"
#include "util/error.h"
#include "util/files.h"
#include "util/log.h"
#include "util/process.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

constexpr const char* kCommand = "scan-for-daemon";
// Marks the answer among whatever else a launcher prints.
constexpr std::string_view kAnswer = "nanwatch-advice: ";
// A launcher may have to wait for its allocation.
constexpr Duration kLimit = 12h;

// Before any thread is started, since each inherits it.
void yield_to_the_job() {
  ::setpriority(PRIO_PROCESS, 0, 19);
  // The lowest of the best-effort class. In the idle class a busy job would starve the scan.
  constexpr int kThisProcess = 1;
  constexpr int kLowestBestEffort = 2 << 13 | 7;
  ::syscall(SYS_ioprio_set, kThisProcess, 0, kLowestBestEffort);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int run_child(const DaemonScanOptions& options) {
  yield_to_the_job();
  ScanSession session(options.scan);
  if (session.served()) return 0;
  std::string request;
  for (int byte = 0; (byte = std::getchar()) != EOF;) request += static_cast<char>(byte);
  ReadThrottle throttle(engine_settings(options.scan).bytes_per_second);
  const ResumeAdvice advice =
      advise_live(decode_history(request),
                  {[&](const Checkpoint& checkpoint) { return session.scan(checkpoint); }, throttle,
                   options.keep_folder});
  if (advice.scanned > 0 && !session.device_text().empty()) {
    log::info("counted on {}", session.device_text());
  }
  Json answer = Json::object();
  add_resume_json(advice, answer);
  return write_all(STDOUT_FILENO, fmt::format("\n{}{}\n", kAnswer, json_text(answer))) ? 0 : 2;
}

std::vector<std::string> child_command(const DaemonScanOptions& options) {
  std::vector<std::string> words;
  // The launcher is the user's own command line, so a shell splits it. No path passes through it.
  if (!options.launcher.empty()) words = {"sh", "-c", "exec " + options.launcher + " \"$@\"", "sh"};
  words.insert(words.end(), {std::filesystem::read_symlink("/proc/self/exe"), kCommand,
                             "--device=" + options.scan.device,
                             fmt::format("--scan-threads={}", *options.scan.threads),
                             fmt::format("--scan-rate={}", *options.scan.megabytes_per_second)});
  if (!options.keep_folder.empty()) words.push_back("--keep-dir=" + options.keep_folder);
  // Without a launcher of its own, the child would take the daemon's fellow tasks for its team.
  if (!options.launcher.empty() && !options.scan.share_folder.empty()) {
    words.push_back("--share-dir=" + options.scan.share_folder);
  }
  return words;
}

ResumeAdvice answer_in(const CommandResult& result) {
  std::optional<ResumeAdvice> advice;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(kAnswer); at != std::string::npos) {
      advice = resume_advice_from(Json::parse(line.substr(at + kAnswer.size())));
    } else if (!line.empty()) {
      log::info("scan: {}", line.starts_with("nanwatch: ") ? line.substr(10) : line);
    }
  }
  if (!advice) throw Error("{}", result.failure.empty() ? "it gave no answer" : result.failure);
  return *advice;
}

}  // namespace

std::vector<Option> daemon_scan_options(DaemonScanOptions& options) {
  std::vector<Option> all = {
      {"--no-scan", &options.no_scan, "", "Do not scan checkpoints when a run diverges"},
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
        return answer_in(run_command(command, encode(history), kLimit, stop));
      },
      std::bind_front(&Daemon::set_resume_advice, &daemon),
      options.keep_folder.empty() ? ScanReaction::Copies::kNone : ScanReaction::Copies::kKept));
}

Command scan_child_command() {
  const auto options = std::make_shared<DaemonScanOptions>();
  return {.name = kCommand, .options = daemon_scan_options(*options), .run = [options] {
            return run_child(*options);
          }};
}

}  // namespace nanwatch
