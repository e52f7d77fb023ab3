#pragma once

#include <sys/types.h>

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "job/spool.h"
#include "model/time.h"

// The parent process of `nanwatch run`. Python and mpirun die when their pipe's reader does and
// block when it stalls, so the reader is this, which only copies. All that parses, stores or uses
// the network is in the watcher, a child that can die or hang without the job noticing.
namespace nanwatch {

// The watcher's exit status when this launch of the job diverged, or was stopped.
inline constexpr int kWatcherSawDivergence = 3;

struct WrapperSettings {
  std::vector<std::string> command;
  // The arguments with which this same program becomes the watcher of the job with that pid,
  // which is 0 once the job has exited.
  std::function<std::vector<std::string>(pid_t job)> watcher_arguments;
  SpoolSettings spool;
  Duration end_deadline{};     // For the watcher, once the job has ended.
  Duration signal_deadline{};  // The same when we have been told to terminate.
};

// Runs the job to its end. Returns its status as a shell would report it, or 1 when that is 0 but
// it diverged. Call it before starting any thread: it blocks the signals that it forwards.
[[nodiscard]] int wrap_job(WrapperSettings settings);

// The watcher's side. Blocks, calling `ended` when the job has ended and `hurry` when the parent
// has been told to terminate or has gone. Calls `no_room` when the spool has left its first disk to
// the job, and `printed` up to ten times a second while the job prints.
void await_wrapper(const std::function<void()>& ended, const std::function<void()>& hurry,
                   const std::function<void()>& no_room, const std::function<void()>& printed,
                   const std::stop_token& stop);

}  // namespace nanwatch
