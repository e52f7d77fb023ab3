#include "cli/watching.h"

#include <algorithm>
#include <csignal>

#include "cli/incident_printer.h"
#include "util/error.h"

namespace nanwatch {
namespace {

double within(double value, double lowest, double highest, std::string_view flag) {
  if (value >= lowest && value <= highest) return value;
  throw Error("{} {} is out of range\n  fix: use {} to {}", flag, value, lowest, highest);
}

Duration of_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

std::vector<Option> watch_options(WatchOptions& options) {
  std::vector<Option> all = read_options(options.read);
  all.insert(
      all.end(),
      {
          {"--db", &options.read.database, "FILE", "The database (default: nanwatch.db), or 'off'"},
          {"--json", &options.json, "", "Print the verdict as a line of JSON at each incident"},
          {"--poll", &options.poll_seconds, "SECONDS",
           "How often to look at each log (default: 1)"},
          {"--no-inotify", &options.no_inotify, "", "Only poll"},
          {"--network-calls", &options.network_calls, "N",
           "Most calls a second to a network file system (default: 500)"},
          {"--retention-days", &options.retention_days, "DAYS",
           "Drop the series of runs idle for this long; incidents stay"},
      });
  std::ranges::move(daemon_scan_options(options.scan), std::back_inserter(all));
  return all;
}

DaemonSettings settings_of(const WatchOptions& options) {
  const std::string& database = options.read.database;
  DaemonSettings settings{.database = database.empty()    ? "nanwatch.db"
                                      : database == "off" ? ""
                                                          : database,
                          .use_inotify = !options.no_inotify};
  if (options.poll_seconds)
    settings.poll_interval = of_seconds(within(*options.poll_seconds, 0.01, 3600, "--poll"));
  if (options.network_calls)
    settings.network_calls_per_second = within(*options.network_calls, 1, 1e9, "--network-calls");
  if (options.retention_days)
    settings.retention =
        of_seconds(86400 * within(*options.retention_days, 0, 36500, "--retention-days"));
  return settings;
}

int run_watcher(WatchOptions& options) {
  if (options.read.paths.empty())
    throw Error("there is nothing to watch\n  fix: name a log, a folder or a glob");
  std::signal(SIGPIPE, SIG_IGN);
  RunSpec spec = run_spec_of(options.read);
  Daemon daemon(settings_of(options));
  daemon.add_run(std::move(spec));
  daemon.add_reaction(std::make_unique<IncidentPrinter>(
      options.incident_fd,
      options.json ? IncidentPrinter::Style::kJson : IncidentPrinter::Style::kText));
  add_scan(daemon, options.scan);
  daemon.run();
  const auto status = daemon.status();
  return std::ranges::any_of(
             status->runs,
             [](const RunStatus& run) { return run.ended && run.verdict->troubled(); })
             ? 1
             : 0;
}

}  // namespace nanwatch
