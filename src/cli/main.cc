#include "cli/commands.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only allocation can throw.
  using namespace nanwatch;
  const std::vector<Command> commands = {
      why_command(),   watch_command(),       run_job_command(), ls_command(),
      scan_command(),  resume_from_command(), series_command(),  report_command(),
      check_command(), scan_child_command(),
  };
  return run_command_line(commands, {argv + 1, argv + argc});
}
