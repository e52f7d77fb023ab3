#include "daemon/job_witness.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "daemon/file_writers.h"
#include "daemon/job_evidence.h"
#include "daemon/unlogged_trouble.h"
#include "detect/rules/nan_onset.h"
#include "detect/rules/stall.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Writer = JobEvidence::Writer;

// A record and the save after it may be read in either order.
constexpr auto kSeenTogether = 2s;
// A stalled job prints a little while it is being killed, which is no recovery.
constexpr auto kLongerThanDying = 40s;

// Stands for the launch among an attempt's segments, so that an incident can belong to a launch
// that has logged nothing.
SegmentId segment_of_launch(WallTime started) {
  return {UINT32_MAX, static_cast<std::uint32_t>(started.time_since_epoch().count())};
}

bool is_matched_by_wildcard(const std::string& file, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    std::string glob = std::filesystem::path(path).lexically_normal();
    if (glob.ends_with('/')) glob.pop_back();
    return glob.find_first_of("*?[") != std::string::npos &&
           ::fnmatch(glob.c_str(), file.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
  });
}

}  // namespace

JobWitness::JobWitness(const RunSpec& spec, const LogSet& logs, const Poller& poller,
                       ReadPool& pool)
    : spec_(spec), logs_(logs), poller_(poller), pool_(pool), last_change_(wall_now()) {}

std::optional<WallTime> JobWitness::last_change() const {
  const bool files_changed = survey_.changed > poller_.watch_began();
  return std::max({poller_.last_output().time(), printed_,
                   files_changed ? std::optional(survey_.changed) : std::nullopt});
}

const RuleBook& JobWitness::rule_book() const {
  return logs_.decoders()->parsers_and_rules().rule_book();
}

const Source* JobWitness::source_of(const JobEvidence& evidence) const {
  return evidence.verdict ? rule_book().source(evidence.verdict->format) : nullptr;
}

std::optional<Duration> JobWitness::stall_time(const JobEvidence& evidence) const {
  const Rules& rules = rule_book().rules(source_of(evidence));
  const auto& stall = dynamic_cast<const Stall&>(*rules.find(Stall::kName));
  if (!stall.enabled) return std::nullopt;
  if (!evidence.has_records || evidence.buffered) {
    return stall.allowance(
        {.longest_gap_ms = static_cast<double>(longest_silence_.count()), .busy = true}, 0);
  }
  Duration longest{};
  const std::vector<SegmentId>& own = evidence.verdict->latest().segments;
  for (const LogFile& log : logs_.logs()) {
    for (const SegmentId id :
         std::ranges::equal_range(own, log.state.number, {}, &SegmentId::log)) {
      const Segment& segment = log.state.summary.segments[id.index];
      // A worker that never logs a record is for ever starting up, unless it has just saved.
      const bool saving = !segment.saves.empty() &&
                          segment.saves.back().after == evidence.verdict->latest().furthest;
      if (segment.has_records() || saving)
        longest = std::max(longest, stall.allowance(segment.pace, segment.fingerprint.count));
    }
  }
  return longest;
}

// Whether a good record has followed the last ruined save, which is then not of this training.
bool JobWitness::is_contradicted(const JobEvidence& evidence) {
  if (!evidence.has_records) return false;
  const Attempt& own = evidence.verdict->latest();
  if (own.status != Status::kDiverged && std::exchange(last_good_, own.furthest) != own.furthest)
    last_good_seen_ = wall_now();
  if (!survey_.ruin) return false;
  const FolderSurvey::Ruin& ruin = *survey_.ruin;
  // A metric file counts the same steps as a checkpoint, but may be written minutes later.
  if (evidence.buffered && last_good_.step && ruin.last.position.step)
    return *last_good_.step >= *ruin.last.position.step;
  const bool doubted =
      own.status != Status::kDiverged && last_good_seen_ > ruin.first.seen + kSeenTogether;
  return doubted || last_good_seen_ > ruin.last.seen + kSeenTogether;
}

// For how long the job had been silent, while it counts as stalled.
std::optional<Duration> JobWitness::unlogged_stall(std::optional<WallTime> now,
                                                   const JobEvidence& evidence) {
  const WallTime changed = evidence.last_output;
  if (changed > last_change_) {
    longest_silence_ = std::max(longest_silence_, changed - last_change_);
    last_change_ = changed;
    if (stalled_for_ && !woke_) woke_ = changed;
  }
  const bool has_pace = evidence.has_records && !evidence.buffered;
  if (has_pace || (woke_ && changed > *woke_ + kLongerThanDying)) {
    stalled_for_.reset();
    woke_.reset();
  } else if (now && evidence.stall_time && *now - changed > *evidence.stall_time) {
    stalled_for_ = *now - changed;
    woke_.reset();
  }
  return stalled_for_;
}

Writer JobWitness::writer_of(const Attempt& own) {
  const std::string& file = own.onset->file;
  if (is_under(file, spec_.job->outputs)) return Writer::kOutput;
  if (!spec_.job->started) return Writer::kJob;
  if (std::exchange(onset_file_, file) != file) writer_ = Writer::kUnknown;
  if (writer_ == Writer::kUnknown && next_search_ && wall_now() >= *next_search_) {
    std::vector<std::string> files = {file};
    for (const LogFile& log : logs_.logs()) {
      if (std::ranges::binary_search(own.segments, log.state.number, {}, &SegmentId::log))
        files.push_back(log.path());
    }
    next_search_.reset();
    pool_.submit(file, [this, files, wrapper = ::getppid()](std::span<char> /*buffer*/) {
      return ReadPool::Result{[this, asked = files.front(), found = find_writer(files, wrapper)] {
        next_search_ = wall_now() + 1s;
        if (asked == onset_file_) writer_ = found;
      }};
    });
  }
  const bool vouched = writer_ == Writer::kUnknown && !is_matched_by_wildcard(file, spec_.paths);
  return vouched ? Writer::kJob : writer_;
}

bool JobWitness::testify(std::optional<WallTime> now, JobEvidence& evidence, Verdict& verdict) {
  const Source* source = source_of(evidence);
  evidence.last_output = std::max(last_change_, last_change().value_or(last_change_));
  evidence.has_records = evidence.verdict && evidence.verdict->latest().records > 0;
  evidence.buffered = source != nullptr && source->buffered;
  const std::optional<Failure>& failure = verdict.latest().failure;
  evidence.owns_failure = failure && failure->seen >= poller_.watch_began() &&
                          (is_under(failure->file, spec_.job->outputs) ||
                           !is_matched_by_wildcard(failure->file, spec_.paths));
  evidence.nan_may_stop = rule_book().rules(source).find(NanOnset::kName)->stop;
  evidence.stall_time = stall_time(evidence);
  evidence.folders = survey_;

  // Only `run` knows that its job is one launch, and has begun.
  const bool contradicted = is_contradicted(evidence);
  const std::optional<WallTime>& started = spec_.job->started;
  if (!started || contradicted) evidence.folders.ruin.reset();
  const std::optional<FolderSurvey::Ruin>& ruin = evidence.folders.ruin;
  const std::optional<Duration> silence = started ? unlogged_stall(now, evidence) : std::nullopt;

  const auto amend = [&](Verdict& target) {
    target.latest().segments.push_back(segment_of_launch(*started));
    if (silence) add_silence(*silence, rule_book().rules(source), target.latest());
    if (ruin) add_ruin(*ruin, rule_book().rules(nullptr), target);
    if (survey_.ruin && contradicted) warn_of_ruin(*survey_.ruin, target.latest());
    if (ruin) target.latest().number = std::max(target.latest().number, 1);
  };
  const bool about_earlier_launch =
      !evidence.verdict && verdict.recognised() && !evidence.owns_failure;
  const bool troubled = ruin || silence;
  if (about_earlier_launch && troubled) {
    const int number = verdict.latest().number + 1;
    verdict.attempts.push_back(
        {.number = number, .ending = now ? Ending::kRunning : Ending::kUnknown});
    verdict.remarks.clear();
    verdict.next_step.clear();
  }
  if (started && (troubled || !about_earlier_launch)) amend(verdict);
  if (troubled) {
    Verdict own = evidence.verdict ? *evidence.verdict : Verdict();
    amend(own);
    evidence.verdict = std::make_shared<const Verdict>(std::move(own));
  }
  if (evidence.verdict && evidence.verdict->latest().status == Status::kDiverged)
    evidence.writer = writer_of(evidence.verdict->latest());
  return troubled;
}

}  // namespace nanwatch
