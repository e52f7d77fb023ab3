#include "cli/watching.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "alert/alerts.h"
#include "alert/heartbeat.h"
#include "alert/incident_printer.h"
#include "cli/signal_gate.h"
#include "daemon/daemon.h"
#include "job/job_reaction.h"
#include "job/slurm.h"
#include "job/wrapper.h"
#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

constexpr int kNothingSeen = 2;

// Under `run` the job has been launched already, and is better watched in part than not at all.
bool set_up(const WatchOptions& options, std::string_view part, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& problem) {
    if (!options.job.wrapped) throw;
    const std::string_view text = problem.what();
    log::warning("{}; going on without {}", text.substr(0, text.find('\n')), part);
    return false;
  }
}

void adopt_slurm_job(const BoundJob& job, WatchOptions& options) {
  ReadOptions& read = options.read;
  if (job.outputs.empty() && read.paths.empty()) {
    throw Error("job {} has no output file\n  fix: add the paths of its logs", job.slurm_job);
  }
  read.paths.insert(read.paths.end(), job.outputs.begin(), job.outputs.end());
  for (const std::filesystem::path output : job.outputs)
    options.job_spec.outputs.push_back(output.lexically_normal());
  if (read.run.empty()) read.run = "job-" + job.slurm_job;
  if (read.database.empty()) read.database = fmt::format("nanwatch-{}.db", job.slurm_job);
}

// The run of the command line's paths comes first.
std::unique_ptr<Daemon> daemon_of(const WatchOptions& options, const DaemonSettings& settings) {
  std::optional<RunSpec> own;
  if (!options.read.paths.empty()) own = run_spec_of(options.read);
  std::vector<RunSpec> configured;
  configured.reserve(options.runs.size());
  for (const ConfiguredRun& run : options.runs) {
    configured.push_back(run_spec_of(read_options_of(run, options.read)));
  }
  auto daemon = std::make_unique<Daemon>(settings);
  if (own && options.each) {
    daemon->add_each_run(*own);
  } else if (own) {
    const JobOptions& job = options.job;
    if (job.wrapped || job.pid || !job.slurm_job.empty()) own->job = options.job_spec;
    daemon->add_run(std::move(*own));
  }
  for (std::size_t at = 0; at < configured.size(); ++at) {
    const std::string& folders = options.runs[at].folders;
    if (folders.empty()) {
      daemon->add_run(std::move(configured[at]));
    } else {
      daemon->add_runs_matching(folders, std::move(configured[at]));
    }
  }
  return daemon;
}

JobEvents events_for(Daemon& daemon, const std::string& run, const WatchOptions& options) {
  return {.new_outputs = std::bind_front(&Daemon::add_job_outputs, &daemon, run),
          .ended = [&daemon] { daemon.job_ended(); },
          .hurry = [&daemon] { daemon.stop(); },
          .printed = std::bind_front(&Daemon::note_job_output, &daemon, run),
          .no_room =
              [&] {
                if (options.database_gives_way) daemon.give_up_database();
              }};
}

int status_for_wrapper(const RunStatus& run, const JobReaction& reaction) {
  if (reaction.has_acted()) return kWatcherSawDivergence;
  const StopGuard::Answer answer = reaction.answer();
  if (const std::string_view reason = reason_text(answer); !reason.empty())
    log::info("{}: the job keeps its exit status, because {}", run.name, reason);
  const bool fails = answer == StopGuard::Answer::kAct || answer == StopGuard::Answer::kFailOnly;
  return fails ? kWatcherSawDivergence : 0;
}

int exit_status(const DaemonStatus& status) {
  const auto troubled = [](const RunStatus& run) { return run.ended && run.verdict->troubled(); };
  return std::ranges::any_of(status.runs, troubled) ? 1 : 0;
}

}  // namespace

int run_watcher(WatchOptions options) {
  std::signal(SIGPIPE, SIG_IGN);
  if (options.each &&
      (options.job.pid || !options.job.slurm_job.empty() || !options.read.run.empty())) {
    throw Error("--run, --job and --pid are about one run\n  fix: leave them out, or --each");
  }
  const std::optional<BoundJob> job = bind_job(options.job);
  if (!options.job.slurm_job.empty()) adopt_slurm_job(*job, options);
  if (options.read.paths.empty() && (job || options.runs.empty())) {
    throw Error("there is nothing to watch\n  fix: name a log, a folder or a glob");
  }
  if (!options.job.wrapped) check_serve_options(options.serve);
  AlertSettings alert_settings{.destinations = destinations_of(options.alerts)};
  std::vector<Destination> heartbeats = heartbeats_of(options.alerts);
  const Duration between_beats = heartbeat_interval(options.alerts);
  DaemonSettings settings = settings_of(options);

  const SignalGate gate;
  std::unique_ptr<Daemon> daemon;
  if (!set_up(options, "a database", [&] { daemon = daemon_of(options, settings); })) {
    settings.database.clear();
    daemon = daemon_of(options, settings);
  }
  if (job) {
    alert_settings.bound_run = daemon->status()->runs.front().name;
    alert_settings.slurm_job = job->slurm_job;
  }

  // Alerts come first, so that nothing else delays them and they outlive the stopper.
  auto made = std::make_unique<Alerts>(alert_settings, daemon->key_values());
  Alerts& alerts = *made;
  daemon->add_reaction(std::move(made));
  for (Destination& url : heartbeats)
    daemon->add_reaction(std::make_unique<Heartbeat>(std::move(url), between_beats));
  const auto style = options.json ? IncidentPrinter::Style::kJson : IncidentPrinter::Style::kText;
  daemon->add_reaction(std::make_unique<IncidentPrinter>(style));
  if (!set_up(options, "keeping checkpoints", [&] { add_scan(*daemon, options.scan); })) {
    options.scan.keep_folder.clear();
    add_scan(*daemon, options.scan);
  }
  const JobReaction* job_reaction = nullptr;
  if (job) {
    std::optional<StopSettings> stop = job->stop;
    if (stop && options.scan.no_scan) stop->scan_start = {};
    if (stop && job->wrapped && !options.job_spec.outputs.empty())
      stop->notes_folder = options.job_spec.outputs.front();
    add_folder_watch(*daemon, options.scan,
                     {.run = alert_settings.bound_run,
                      .paths = job->wrapped ? options.job_paths : options.read.paths,
                      .launched = options.job_spec.started.value_or(wall_now()),
                      .hold = stop && !stop->dry_run});
    auto reaction = std::make_unique<JobReaction>(alert_settings.bound_run, job->wrapped,
                                                  std::move(stop), alerts, daemon->key_values());
    job_reaction = reaction.get();
    daemon->add_reaction(std::move(reaction));
  }
  set_up(options, "a server", [&] {
    add_service(*daemon, options.serve,
                {.database = settings.database,
                 .slurm_job = job && !job->slurm_job.empty() ? job->slurm_job : own_slurm_job(),
                 .any_port_will_do = options.job.wrapped});
  });

  std::vector<std::string> never_found;
  {
    std::jthread follower;
    if (job) {
      follower = std::jthread([&](const std::stop_token& cancel) {
        never_found = job->follow(events_for(*daemon, alert_settings.bound_run, options), cancel);
      });
    }
    gate.open_during([&] { daemon->run(); });
  }

  const std::shared_ptr<const DaemonStatus> status = daemon->status();
  for (const std::string& output : never_found) {
    log::warning(
        "the output of job {} was never found at {}; if it is on another machine's disk, watch it "
        "there",
        job->slurm_job, output);
  }
  if (job && answer_is_about_job(*job, status->runs.front())) {
    print_answer(style, *status->runs.front().verdict);
  }
  if (job && job->wrapped) return status_for_wrapper(status->runs.front(), *job_reaction);
  const int verdict = exit_status(*status);
  return verdict == 0 && !never_found.empty() && status->runs.front().ended ? kNothingSeen
                                                                            : verdict;
}

}  // namespace nanwatch
