#include "ingest/measured_logs.h"

#include <sys/mman.h>

#include <csignal>
#include <future>
#include <thread>

#include "ingest/old_logs.h"
#include "ingest/parsers_and_rules.h"
#include "util/error.h"
#include "util/files.h"
#include "util/log.h"

namespace nanwatch {
namespace {

constexpr Duration kLongestLaunchDelay{2000};

// The thread may be left behind, and must then not take the signals that are meant for the job.
void start_without_signals(std::packaged_task<std::string()> task) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  const auto restore = [](const sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before, restore);
  std::thread(std::move(task)).detach();
}

}  // namespace

MeasuredLogs::MeasuredLogs(RunSpec spec) {
  if (spec.paths.empty()) return;
  try {
    std::packaged_task<std::string()> task([spec = std::move(spec)] {
      FileSystem files;
      return OldLogs::measure(files, spec.paths, [&](std::string_view name) {
        return spec.parsers_and_rules->looks_for(name);
      });
    });
    std::future<std::string> measured = task.get_future();
    start_without_signals(std::move(task));
    if (measured.wait_for(kLongestLaunchDelay) != std::future_status::ready)
      throw Error("the disk is slow");
    Fd file(::memfd_create("old-logs", MFD_CLOEXEC));
    if (!file || !write_all(file.get(), measured.get())) throw Error("{}", errno_text());
    file_ = std::move(file);
  } catch (const std::exception& problem) {
    log::warning(
        "cannot note where the logs end: {}; all that a log holds when it is first read "
        "will count as an earlier attempt",
        problem.what());
  }
}

std::string MeasuredLogs::path() const {
  return file_ ? fmt::format("/proc/{}/fd/{}", ::getpid(), file_.get()) : "";
}

}  // namespace nanwatch
