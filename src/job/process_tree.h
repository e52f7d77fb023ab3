#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "model/time.h"

namespace nanwatch {

// One process. Its start time tells it from a later one that is given the same number.
struct ProcessId {
  pid_t pid = 0;
  std::uint64_t started = 0;

  // Empty when there is no such process, or it has exited.
  [[nodiscard]] static std::optional<ProcessId> find(pid_t pid);
  [[nodiscard]] bool alive() const;
};

// Sends SIGTERM to a process and its descendants, and SIGKILL to those left after `grace`. Spares
// the calling process and its own descendants. Returns what went wrong, or nothing.
[[nodiscard]] std::string end_process_tree(ProcessId root, Duration grace,
                                           const std::stop_token& stop);

}  // namespace nanwatch
