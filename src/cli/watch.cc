#include "cli/commands.h"
#include "cli/watching.h"

namespace nanwatch {

Command watch_command() {
  const auto options = std::make_shared<WatchOptions>();
  return {.name = "watch",
          .summary = "Follow logs as they grow: store, detect, alert and serve",
          .examples =
              "  nanwatch watch slurm-4711.out exp/\n"
              "  nanwatch watch exp/ --webhook https://example.org/hook\n\n"
              "The paths need not exist yet. SIGTERM or Ctrl-C ends it cleanly.",
          .options = watch_options(*options),
          .run = [options] { return run_watcher(*options); }};
}

}  // namespace nanwatch
