#include <algorithm>

#include "cli/commands.h"
#include "cli/watching.h"

namespace nanwatch {

Command watch_command() {
  const auto options = std::make_shared<WatchOptions>();
  std::vector<Option> flags = watch_options(*options);
  flags.insert(std::ranges::find(flags, "--format", &Option::name),
               {"--each", &options->each, "", "Watch each run that `ls` finds, now or later"});
  const std::vector<Option> binding = binding_options(options->job);
  flags.insert(std::ranges::find(flags, "--on-diverge", &Option::name), binding.begin(),
               binding.end());
  return {.name = "watch",
          .summary = "Follow logs as they grow: store, detect, alert and serve",
          .examples =
              "  nanwatch watch slurm-4711.out exp/\n"
              "  nanwatch watch exp/ --slack @slack-url\n"
              "  nanwatch watch --each sweep/\n"
              "  nanwatch watch --job 4711 --on-diverge stop\n"
              "  nanwatch watch --config nanwatch.toml\n\n"
              "The paths need not exist yet. SIGTERM or Ctrl-C ends it cleanly. With --job or\n"
              "--pid it ends with the job, with status 1 when that diverged or stalled, or 2\n"
              "when its output was never found.",
          .options = std::move(flags),
          .run =
              [options] {
                load_config(*options);
                return run_watcher(*options);
              },
          .never_waits_to_print = true};
}

}  // namespace nanwatch
