#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "util/duration.h"
#include "util/fd.h"

namespace nanwatch {

struct Pipe {
  Pipe();  // Both ends close on exec. Throws.
  Fd reader;
  Fd writer;
};

struct Spawn {
  std::vector<std::string> argv;  // The program is looked for in PATH. No shell is involved.
  std::string program;            // When it differs from argv[0].
  std::array<int, 3> streams = {-1, -1, -1};  // Its stdin, stdout and stderr; -1 shares ours.
  sigset_t blocked{};
  bool own_group = false;
};

// The new process, or -1 with errno set.
[[nodiscard]] pid_t spawn(const Spawn& request);

// What a shell would report for a wait status: the exit code, or 128 plus the signal.
[[nodiscard]] int shell_status(int wait_status);

[[nodiscard]] bool is_program(const std::string& name);

// This process's own command line.
[[nodiscard]] std::vector<std::string> own_arguments();

// Opens /dev/null as each of stdin, stdout and stderr that is closed. Its number would otherwise go
// to one of our own files, and be handed to a child.
void fill_closed_streams();

struct CommandResult {
  std::string failure;  // Empty when the command exited 0.
  std::string output;   // The start of its stdout and stderr.
};

// Runs a command to its end with `input` on stdin. At the limit, or when asked to stop, kills it
// and whatever it started.
[[nodiscard]] CommandResult run_command(const std::vector<std::string>& argv,
                                        std::string_view input, Duration limit,
                                        const std::stop_token& stop = {});

// Sleeps, and returns false as soon as a stop is requested.
bool pause_for(Duration time, const std::stop_token& stop);

}  // namespace nanwatch
