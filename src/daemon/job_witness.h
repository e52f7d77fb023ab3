#pragma once

#include <memory>
#include <optional>
#include <string>

#include "daemon/poller.h"

namespace nanwatch {

// What the daemon knows of a bound job beyond its records: its checkpoints, its silence, and who
// writes its logs. Use it from the loop's thread only. The arguments must outlive it.
class JobWitness {
 public:
  JobWitness(const RunSpec& spec, const LogSet& logs, const Poller& poller, ReadPool& pool);

  void set_survey(FolderSurvey survey) { survey_ = std::move(survey); }
  // Output that may not reach a log, such as half a line.
  void note_output(WallTime now) { printed_ = now; }
  // When the job last printed or wrote anything.
  [[nodiscard]] std::optional<WallTime> last_change() const;

  // Completes the `evidence` from the job's logs, and adds to it and to the run's `verdict` any
  // trouble that no log shows. True when there is some. `now` is as in Circumstances.
  bool testify(std::optional<WallTime> now, JobEvidence& evidence, Verdict& verdict);

 private:
  [[nodiscard]] const RuleBook& rule_book() const;
  [[nodiscard]] const Source* source_of(const JobEvidence& evidence) const;
  [[nodiscard]] std::optional<Duration> stall_time(const JobEvidence& evidence) const;
  [[nodiscard]] bool is_contradicted(const JobEvidence& evidence);
  [[nodiscard]] std::optional<Duration> unlogged_stall(std::optional<WallTime> now,
                                                       const JobEvidence& evidence);
  [[nodiscard]] JobEvidence::Writer writer_of(const Attempt& own);

  const RunSpec& spec_;
  const LogSet& logs_;
  const Poller& poller_;
  ReadPool& pool_;

  FolderSurvey survey_;
  std::optional<WallTime> printed_;
  WallTime last_change_;  // As of the verdict before.
  Duration longest_silence_{};
  std::optional<Duration> stalled_for_;
  std::optional<WallTime> woke_;  // The first sign of life since then.

  Position last_good_;
  WallTime last_good_seen_;

  std::string onset_file_;
  JobEvidence::Writer writer_ = JobEvidence::Writer::kUnknown;
  std::optional<WallTime> next_search_ = WallTime();  // Empty while one is under way.
};

}  // namespace nanwatch
