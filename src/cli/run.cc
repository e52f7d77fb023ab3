
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "cli/commands.h"
#include "cli/watching.h"
#include "ingest/measured_logs.h"
#include "ingest/old_logs.h"
#include "job/job_folder.h"
#include "job/probe/job_probe.h"
#include "job/wrapper.h"
#include "util/error.h"
#include "util/process.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

struct RunArguments {
  WatchOptions watch;
  std::vector<std::string> command;
  std::string probe;
  // What the parent tells its watcher.
  std::string name;
  std::string database;
  std::vector<std::string> spools;
  std::string launch;
  std::optional<std::int64_t> started;  // In milliseconds since 1970.
  std::string old_logs;
};

// The watcher reads these again, and a pipe would be empty by then.
void require_rereadable(const WatchOptions& options) {
  std::vector<std::string> files = {options.config, options.read.rules, options.serve.token_file};
  const AlertOptions& alerts = options.alerts;
  const std::vector<std::string> smtp = {alerts.smtp};
  for (const auto* values :
       {&alerts.webhooks, &alerts.slack, &alerts.alertmanagers, &alerts.heartbeats, &smtp}) {
    for (const std::string& value : *values) {
      if (value.starts_with('@')) files.push_back(value.substr(1));
    }
  }
  for (const std::string& file : files) {
    std::error_code ignored;
    if (fs::is_fifo(file, ignored)) {
      throw Error("{} is a pipe, and run reads it more than once\n  fix: give a file", file);
    }
  }
  if (std::ranges::count(options.read.paths, "-") > 0) {
    throw Error("stdin belongs to the job\n  fix: remove the path -");
  }
}

int run_parent(RunArguments& arguments) {
  if (arguments.command.empty()) {
    throw Error("there is no job to run\n  fix: write nanwatch run [PATH...] -- COMMAND");
  }
  fill_closed_streams();
  WatchOptions& options = arguments.watch;
  require_rereadable(options);
  load_config(options);
  if (!options.runs.empty()) {
    throw Error("run watches only its own job\n  fix: give it a --config without [[runs]]");
  }
  check_watch_options(options);
  std::ignore = bind_job(options.job);
  const DaemonSettings settings = settings_of(options);
  const std::optional<double>& megabytes = options.job.spool_megabytes;
  RunSpec given = options.read.paths.empty() ? RunSpec() : run_spec_of(options.read);

  // From here on, nothing may prevent the launch.
  const JobFiles files(
      options.job.spool_folder, options.read.run,
      megabytes ? static_cast<std::uint64_t>(*megabytes * (1 << 20)) : kDefaultSpoolLimit);
  const SpoolSettings& spool = files.spool();
  std::vector<std::string> flags = own_arguments();
  flags.erase(std::ranges::find(flags, "--"), flags.end());
  flags.insert(flags.end(), {"--job-name=" + files.name(),
                             "--job-db=" + (files.database().empty() ? "off" : files.database()),
                             "--spool-launch=" + spool.launch});
  for (const SpoolFolder& folder : spool.folders)
    flags.push_back("--spool=" + folder.path.string());
  // Earlier launches are in the spool, and whatever a measurement leaves out passes for new.
  if (!given.paths.empty() && !spool.folders.empty())
    given.paths.push_back(spool.folders.front().path);
  const MeasuredLogs old_logs(std::move(given));
  if (!old_logs.path().empty()) flags.push_back("--old-logs=" + old_logs.path());
  flags.push_back(fmt::format("--job-started={}", wall_now().time_since_epoch().count()));
  const auto watcher_arguments = [&](pid_t job) {
    std::vector<std::string> words = flags;
    words.push_back(fmt::format("--watcher-of={}", job));
    return words;
  };
  const JobProbe probe(arguments.probe, spool);
  return wrap_job({arguments.command, watcher_arguments, spool, settings.job_end_deadline,
                   settings.signal_deadline});
}

int run_child(RunArguments& arguments) {
  WatchOptions& options = arguments.watch;
  load_config(options);
  options.read.run = arguments.name;
  options.database_gives_way = options.read.database.empty();
  if (options.database_gives_way) options.read.database = arguments.database;
  JobSpec& job = options.job_spec;
  job.started = WallTime(Duration(arguments.started.value_or(0)));
  if (std::ifstream file(arguments.old_logs); file) {
    std::string measured;
    std::getline(file, measured, '\0');
    job.old_logs = std::make_shared<const OldLogs>(measured, *job.started);
  }
  options.job_paths = options.read.paths;
  for (const std::string& folder : arguments.spools) {
    options.read.paths.push_back(folder);
    job.outputs.push_back((fs::path(folder) / arguments.launch).lexically_normal());
  }
  return run_watcher(options);
}

}  // namespace

Command run_job_command() {
  const auto arguments = std::make_shared<RunArguments>();
  JobOptions& job = arguments->watch.job;
  job.wrapped = true;
  std::vector<Option> options = watch_options(arguments->watch);
  std::ranges::find(options, "--db", &Option::name)->help =
      "The database (default: in the job's folder), or 'off'";
  std::ranges::find(options, "--run", &Option::name)->help =
      "The run's name (default: job-ID under SLURM, or else the time)";
  std::ranges::move(spool_options(job), std::back_inserter(options));
  options.push_back({"--probe",
                     &arguments->probe,
                     "LEVEL",
                     "Find a PyTorch job's exact batch and rank, or also the module",
                     {"steps", "modules"}});
  options.insert(options.end(), {{"--watcher-of", &job.pid},
                                 {"--job-name", &arguments->name},
                                 {"--job-db", &arguments->database},
                                 {"--job-started", &arguments->started},
                                 {"--old-logs", &arguments->old_logs},
                                 {"--spool", &arguments->spools},
                                 {"--spool-launch", &arguments->launch}});
  return {.name = "run",
          .summary = "Start a job, pass its output through, and watch it",
          .examples =
              "  nanwatch run -- srun --label python train.py\n"
              "  nanwatch run exp/ --on-diverge stop -- mpirun --tag-output python train.py\n"
              "  nanwatch run exp/ --on-diverge requeue --on-stall requeue --on-crash requeue -- "
              "srun ...\n\n"
              "Exits with the job's status, or with 1 when that is 0 but the job diverged.\n"
              "The job's output and its database are kept in .nanwatch/NAME.",
          .options = std::move(options),
          .after_dashes = &arguments->command,
          .run =
              [arguments] {
                return arguments->watch.job.pid ? run_child(*arguments) : run_parent(*arguments);
              },
          .never_waits_to_print = true};
}

}  // namespace nanwatch
