#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/settings.h"
#include "ingest/run_spec.h"
#include "model/key_value_store.h"
#include "model/reaction.h"
#include "model/run_status.h"

namespace nanwatch {

// Follows runs, stores them and tells reactions about their verdicts, on one loop.
class Daemon {
 public:
  // Throws when the database is foreign, newer, unwritable or in use by another daemon.
  explicit Daemon(DaemonSettings settings);
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon();

  // Before run(), or on the loop.
  void add_run(RunSpec spec);
  // Adds a run like `model` for each folder that matches the glob, now or later. It is named
  // after the folder, and `model.paths` are taken as relative to it.
  void add_runs_matching(std::string folder_glob, RunSpec model);
  // Adds each run that is found under `model.paths`, now or later.
  void add_each_run(const RunSpec& model);
  // Reactions are updated in the order they were added, and destroyed in reverse.
  void add_reaction(std::unique_ptr<Reaction> reaction);

  // Returns after SIGTERM, SIGINT or job_ended(), once reactions are idle or the deadline passed.
  void run();

  // The rest is safe on any thread.
  [[nodiscard]] KeyValueStore& key_values();
  [[nodiscard]] std::shared_ptr<const DaemonStatus> status() const;
  void post(std::function<void()> work);
  // Becomes `Verdict::resume` while the incident with this id is open.
  void set_resume_advice(std::string run, std::string incident_id, ResumeAdvice advice);
  // As WatchedRun's.
  void add_job_outputs(std::string run, std::vector<std::string> paths);
  void set_survey(std::string run, FolderSurvey survey);
  void note_job_output(std::string run);
  // Deletes the database to free its disk, and goes on detecting and alerting without one.
  void give_up_database();
  // As SIGTERM does.
  void stop();
  // Reads every log to its end, last partial line included, and makes run() return.
  void job_ended();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace nanwatch
