#include "resume/scan_session.h"

#include <filesystem>

#include "checkpoint/scanner.h"
#include "resume/locate.h"
#include "util/error.h"
#include "util/log.h"
#include "util/terminal.h"
#include "util/text.h"

namespace nanwatch {

EngineSettings engine_settings(const ScanOptions& options) {
  if (options.threads && (*options.threads < 1 || *options.threads > 256)) {
    throw Error("--scan-threads is {}\n  fix: give a number from 1 to 256", *options.threads);
  }
  const double rate = options.megabytes_per_second.value_or(0);
  if (rate != 0 && !(rate >= 0.01)) {
    throw Error("--scan-rate is {}\n  fix: give MB a second from 0.01 up, or 0 for no limit", rate);
  }
  EngineSettings settings{.threads = static_cast<std::size_t>(options.threads.value_or(0)),
                          .bytes_per_second = rate * 1e6};
  if (options.device == "auto") settings.device = Device::kAuto;
  if (options.device == "cuda") settings.device = Device::kCuda;
  return settings;
}

ScanSession::ScanSession(const ScanOptions& options) : settings_(engine_settings(options)) {
  const std::optional<TaskLaunch> launch = current_launch();
  if (!launch) return;
  settings_.local_task = launch->local_task;
  // A wrapper such as a container hides the launcher, so naming the folder stands in for it.
  if (!launch->direct && options.share_folder.empty()) return;
  leads_ = launch->task == 0;
  try {
    distributed_ = std::make_unique<DistributedScan>(
        *launch, options.share_folder.empty() ? "." : options.share_folder,
        DistributedScan::Timing{});
    settings_.bytes_per_second /= static_cast<double>(launch->tasks);
  } catch (const Error& problem) {
    if (leads_) {
      log::warning("{}; task 0 scans alone. --share-dir names another folder", problem.what());
    }
  }
}

bool ScanSession::served() {
  if (!leads_ && distributed_) distributed_->serve(engine());
  return !leads_;
}

ScanEngine& ScanSession::engine() {
  if (!engine_) engine_ = std::make_unique<ScanEngine>(settings_);
  return *engine_;
}

std::string ScanSession::device_text() {
  const std::string& note = engine().device_note();
  return note.empty() || engine().on_gpu() ? note : "the CPU, because " + note;
}

ResumeAdvice ScanSession::advice_for(const RunHistory& history, ScanGoal goal) {
  ScanCache scans(locate_checkpoints(history),
                  [&](const Checkpoint& found) { return scan(found); });
  return advise(scans, history, goal);
}

ScanResult ScanSession::scan(const Checkpoint& checkpoint, const ScanEngine::Progress& progress) {
  if (progress) return scan_checkpoint(checkpoint, engine(), distributed_.get(), progress);
  ProgressBar bar(
      printable(shortened(std::filesystem::path(checkpoint.path).filename().string(), 24)));
  const std::uint64_t total = checkpoint.bytes();
  return scan(checkpoint, [&](double done) {
    bar.update(static_cast<std::uint64_t>(done * static_cast<double>(total)), total);
  });
}

ScanCache ScanSession::scan_all(std::vector<Checkpoint> checkpoints) {
  ProgressBar bar("scanning");
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const Checkpoint& checkpoint : checkpoints) total += checkpoint.bytes();
  ScanCache scans(std::move(checkpoints), [&](const Checkpoint& checkpoint) {
    const auto bytes = static_cast<double>(checkpoint.bytes());
    ScanResult result = scan(checkpoint, [&](double fraction) {
      bar.update(done + static_cast<std::uint64_t>(fraction * bytes), total);
    });
    done += static_cast<std::uint64_t>(bytes);
    return result;
  });
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) scans.result(i);
  return scans;
}

}  // namespace nanwatch
