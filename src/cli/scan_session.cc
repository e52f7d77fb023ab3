#include "cli/scan_session.h"

#include <filesystem>

#include "checkpoint/scanner.h"
#include "util/error.h"
#include "util/log.h"
#include "util/terminal.h"
#include "util/text.h"

namespace nanwatch {

std::vector<Option> scan_options(ScanOptions& options) {
  return {
      {"--device",
       &options.device,
       "WHERE",
       "Where to count; auto takes a GPU that has room to spare (default: " + options.device + ")",
       {"auto", "cpu", "cuda"}},
      {"--threads", &options.threads, "N", "Reading threads (default: one a core, up to 16)"},
      {"--read-rate", &options.megabytes_per_second, "MB",
       "Read at most this many MB of checkpoints a second, over all tasks"},
      {"--share-dir", &options.share_folder, "DIR",
       "Where the tasks of srun or mpirun meet (default: the current folder)"},
  };
}

EngineSettings engine_settings(const ScanOptions& options) {
  if (options.threads && (*options.threads < 1 || *options.threads > 256)) {
    throw Error("--threads is {}\n  fix: give a number from 1 to 256", *options.threads);
  }
  const double rate = options.megabytes_per_second.value_or(0);
  if (rate != 0 && !(rate >= 0.01)) {
    throw Error("the read rate is {}\n  fix: give MB a second from 0.01 up, or 0 for no limit",
                rate);
  }
  EngineSettings settings{.threads = static_cast<std::size_t>(options.threads.value_or(0)),
                          .bytes_per_second = rate * 1e6};
  if (options.device == "auto") settings.device = Device::kAuto;
  if (options.device == "cuda") settings.device = Device::kCuda;
  return settings;
}

ScanSession::ScanSession(const ScanOptions& options) : settings_(engine_settings(options)) {
  const std::optional<Launch> launch = current_launch();
  if (!launch) return;
  settings_.other_scans = launch->local_task;
  // A wrapper such as a container hides the launcher, so naming the folder stands in for it.
  if (!launch->direct && options.share_folder.empty()) return;
  leads_ = launch->task == 0;
  try {
    team_ = std::make_unique<Team>(
        *launch, options.share_folder.empty() ? "." : options.share_folder, Team::Timing{});
    settings_.bytes_per_second /= static_cast<double>(launch->tasks);
  } catch (const Error& problem) {
    if (leads_) {
      log::warning("{}; task 0 scans alone. --share-dir names another folder", problem.what());
    }
  }
}

bool ScanSession::served() {
  if (!leads_ && team_) team_->serve(engine());
  return !leads_;
}

Engine& ScanSession::engine() {
  if (!engine_) engine_ = std::make_unique<Engine>(settings_);
  return *engine_;
}

ScanResult ScanSession::scan(const Checkpoint& checkpoint, const Engine::Progress& progress) {
  if (progress) return scan_checkpoint(checkpoint, engine(), team_.get(), progress);
  ProgressBar bar(
      printable(shortened(std::filesystem::path(checkpoint.path).filename().string(), 24)));
  const std::uint64_t total = checkpoint.bytes();
  return scan(checkpoint, [&](double done) {
    bar.update(static_cast<std::uint64_t>(done * static_cast<double>(total)), total);
  });
}

}  // namespace nanwatch
