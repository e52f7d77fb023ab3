#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/config_file.h"
#include "cli/options/alert_options.h"
#include "cli/options/job_options.h"
#include "cli/options/scan_options.h"
#include "cli/options/serve_options.h"
#include "cli/reading.h"
#include "daemon/settings.h"
#include "ingest/run_spec.h"

namespace nanwatch {

// What `watch` and `run` share, and a configuration file can set.
struct WatchOptions {
  ReadOptions read;
  std::string config;
  bool each = false;
  bool json = false;
  std::optional<double> poll_seconds;
  bool no_inotify = false;
  std::optional<double> network_calls;
  std::optional<double> retention_days;
  ServeOptions serve;
  AlertOptions alerts;
  JobOptions job;
  DaemonScanOptions scan;

  std::vector<ConfiguredRun> runs;  // From the configuration file.
  JobSpec job_spec;
  std::vector<std::string> job_paths;  // Under `run`, the paths without the spool.
  bool database_gives_way = false;  // It is in the job's folder, and nobody asked for it by name.
};

[[nodiscard]] std::vector<Option> watch_options(WatchOptions& options);
[[nodiscard]] Option config_option(std::string& file);

// Fills in from the configuration file, if there is one, what the command line left out. Throws.
void load_config(WatchOptions& options);

// Throws for a value out of range.
[[nodiscard]] DaemonSettings settings_of(const WatchOptions& options);

// How to read one of the file's runs: what it does not say is as in `shared`.
[[nodiscard]] ReadOptions read_options_of(const ConfiguredRun& run, const ReadOptions& shared);

// Throws for a mistake in the parsers, rules, destinations or numbers. Starts nothing.
void check_watch_options(const WatchOptions& options);

}  // namespace nanwatch
