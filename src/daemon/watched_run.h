#pragma once

#include <optional>
#include <string>

#include "daemon/job_witness.h"
#include "daemon/poller.h"
#include "daemon/saver.h"
#include "detect/verdict/incidents.h"

namespace nanwatch {

// One run in the daemon: its logs, and the verdict and incidents that follow from them. Use it
// from the loop's thread only.
class WatchedRun {
 public:
  WatchedRun(RunSpec spec, const StoredRun& stored, Store& store, Poller::Services services);

  // When judge() should next be called: at once for news, but never so often that a run of many
  // ranks spends its time on verdicts.
  [[nodiscard]] Clock::time_point next_judgement() const;
  void judge();
  // Whether to call judge() before save(), so that new rows are stored with their attempt.
  [[nodiscard]] bool has_rows_to_place() const;
  bool save();  // As Saver's.
  void stop_keeping_rows() { logs_.stop_keeping_rows(); }
  void set_advice(const std::string& incident, ResumeAdvice advice);
  // Follows these files or globs too, as the output of the job that the run is bound to.
  void add_job_outputs(const std::vector<std::string>& paths);
  // As RunFamily::Owner says.
  void extend(const RunSpec& more);
  // These two do nothing for a run that is bound to no job.
  void set_survey(FolderSurvey survey);
  void note_job_output();
  // The job is over: takes unfinished last lines, and stops judging by the clock.
  void end();

  [[nodiscard]] const RunStatus& status() const { return status_; }
  [[nodiscard]] Poller& poller() { return poller_; }
  [[nodiscard]] Saver& saver() { return saver_; }

 private:
  [[nodiscard]] std::optional<WallTime> sign_of_work() const;
  void judge_job(const Circumstances& given, Verdict& verdict);

  RunSpec spec_;
  Store& store_;
  LogSet logs_;
  Poller poller_;
  std::optional<JobWitness> witness_;
  Saver saver_;
  IncidentLog incidents_;
  RunStatus status_;
  Placements placements_ = no_placements();
  std::string advised_incident_;
  ResumeAdvice advice_;
  Clock::time_point judged_at_;
  Clock::time_point news_judged_at_;
  Clock::duration cost_{};
};

}  // namespace nanwatch
