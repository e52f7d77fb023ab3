#include "cli/options/watch_options.h"

#include <algorithm>

#include "cli/flag_values.h"

namespace nanwatch {
namespace {

void append(std::vector<Option>& all, std::vector<Option> more) {
  std::ranges::move(more, std::back_inserter(all));
}

// One file serves every command, so each reads the keys of all.
std::vector<Option> configurable(WatchOptions& options) {
  std::vector<Option> all = watch_options(options);
  append(all, spool_options(options.job));
  return all;
}

}  // namespace

Option config_option(std::string& file) {
  return {"--config", &file, "FILE", "Take settings and runs from this TOML file"};
}

std::vector<Option> watch_options(WatchOptions& options) {
  std::vector<Option> all = read_options(options.read);
  append(all,
         {config_option(options.config),
          {"--db", &options.read.database, "FILE", "The database (default: nanwatch.db), or 'off'"},
          {"--json", &options.json, "", "Print the verdict as a line of JSON at each incident"}});
  append(all, alert_options(options.alerts));
  append(all, stop_options(options.job));
  append(all, serve_options(options.serve));
  append(all, daemon_scan_options(options.scan));
  append(all, {{"--poll", &options.poll_seconds, "SECONDS",
                "How often to look at each log (default: 1)"},
               {"--no-inotify", &options.no_inotify, "", "Only poll"},
               {"--network-calls", &options.network_calls, "N",
                "Most calls a second to a network file system (default: 500)"},
               {"--retention-days", &options.retention_days, "DAYS",
                "Drop the series of runs idle for this long; incidents stay"}});
  return all;
}

void load_config(WatchOptions& options) {
  if (options.config.empty()) return;
  options.runs = apply_config_file(options.config, configurable(options));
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
  if (options.job.end_wait)
    settings.job_end_deadline = of_seconds(within(*options.job.end_wait, 1, 86400, "--end-wait"));
  return settings;
}

ReadOptions read_options_of(const ConfiguredRun& run, const ReadOptions& shared) {
  ReadOptions read = shared;
  read.run = run.folders.empty() ? run.name : run.folders;
  read.paths = run.paths;
  if (!run.format.empty()) read.format = run.format;
  if (!run.rules.empty()) read.rules = run.rules;
  if (!run.parser_folders.empty()) read.parser_folders = run.parser_folders;
  return read;
}

void check_watch_options(const WatchOptions& options) {
  std::ignore = settings_of(options);
  std::ignore = destinations_of(options.alerts);
  std::ignore = heartbeats_of(options.alerts);
  std::ignore = heartbeat_interval(options.alerts);
  std::ignore = engine_settings(options.scan.scan);
  check_job_numbers(options.job);
  std::ignore = run_spec_of(options.read);
  for (const ConfiguredRun& run : options.runs) {
    std::ignore = run_spec_of(read_options_of(run, options.read));
  }
}

}  // namespace nanwatch
