#include "detect/verdict/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "detect/attempts/launches.h"
#include "detect/rules/stall.h"
#include "detect/verdict/advice.h"
#include "detect/verdict/ending.h"
#include "detect/verdict/failure/failure.h"
#include "detect/verdict/findings.h"
#include "detect/verdict/onset.h"
#include "detect/verdict/probe/with_probe.h"
#include "detect/verdict/timings.h"
#include "detect/verdict/witnesses.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kEarlierAttemptsKept = 200;
constexpr int kEarlierAttemptsWithWorkers = 8;

using CountBySource = std::map<std::string_view, std::int64_t>;

CountBySource count_records(std::span<const LogView> logs) {
  CountBySource records;
  for (const LogView& log : logs) {
    for (const Segment& segment : log.summary->segments) {
      if (segment.has_records()) records[segment.source] += segment.fingerprint.count;
    }
  }
  return records;
}

CountBySource count_nonfinite_events(std::span<const LogView> logs) {
  CountBySource events;
  for (const LogView& log : logs) {
    for (const Segment& segment : log.summary->segments) {
      for (const EventTally& tally : segment.events) {
        if (is_nonfinite(tally.kind)) events[tally.source] += tally.count;
      }
    }
  }
  return events;
}

AttemptView view_of(const AttemptEvidence& evidence, const Attempt& attempt) {
  AttemptView view{.step_word = evidence.step_word(), .relaunching = evidence.relaunch != nullptr};
  view.workers.reserve(evidence.logs.histories.size());
  for (const WorkerHistory& history : evidence.logs.histories) {
    const Segment& last = history.back();
    const SegmentBounds& bounds = last.bounds;
    view.workers.push_back({history.segments.back().log->path, &bounds.last,
                            bounds.last_good ? &*bounds.last_good : &bounds.last, &last.levels,
                            &last.pace, last.fingerprint.count});
  }
  for (const PlacedSegment* placed : evidence.segments)
    view.last_heard = std::max(view.last_heard, placed->segment->pace.last_progress);
  // A rank that has no records can still announce a save.
  for (const PlacedSegment& placed : evidence.logs.attached) {
    const auto& saves = placed.segment->saves;
    if (!saves.empty() && saves.back().after == attempt.furthest)
      view.others_at_work.push_back(&placed.segment->pace);
  }
  if (evidence.relaunch == nullptr) return view;
  for (const PlacedSegment& placed : evidence.relaunch->attached) {
    view.last_heard = std::max(view.last_heard, placed.segment->pace.last_progress);
    view.others_at_work.push_back(&placed.segment->pace);
  }
  return view;
}

Attempt judge_attempt(const AttemptEvidence& evidence, int number, const Circumstances& given) {
  const std::optional<WallTime>& now = given.now;
  Attempt attempt{
      .number = number, .world_size = evidence.world_size, .log_interval = evidence.interval};
  find_onset(evidence, attempt);
  add_timings(evidence, attempt);
  add_findings(evidence, attempt);
  const Prospects prospects = find_ending(evidence, now.has_value(), attempt);
  AttemptView view = view_of(evidence, attempt);
  view.ends_in_uncaught_error = prospects.ends_in_uncaught_error;
  if (prospects.may_be_alive && given.records_are_due &&
      !(evidence.source != nullptr && evidence.source->buffered))
    view.now = now;
  view.last_output = given.last_output;
  for (const JudgesAttempts* rule : evidence.rules.of_attempts) rule->judge(view, attempt);
  std::ranges::stable_sort(attempt.findings, std::greater(), &Finding::severity);
  for (const PlacedSegment* placed : evidence.segments) attempt.segments.push_back(placed->id);
  std::ranges::sort(attempt.segments);
  return attempt;
}

// A launch that logs no record is no attempt, but its failure is still the latest news.
void add_early_failure(const AttemptEvidence& evidence, std::optional<WallTime> now,
                       Attempt& latest) {
  Attempt launch = judge_attempt(evidence, 0, {.now = now});
  if (!launch.failure) return;
  if (latest.number == 0) {
    latest = std::move(launch);
    latest.status = Status::kUnknown;
    return;
  }
  latest.failure = std::move(launch.failure);
  latest.failure->in_later_launch = true;
  latest.ending = launch.ending;
  latest.suspect_ranks = std::move(launch.suspect_ranks);
  const auto tells_ending = [](const Finding& finding) {
    return finding.rule == "ending" || finding.rule == Stall::kName;
  };
  std::erase_if(latest.findings, tells_ending);
  std::ranges::copy_if(launch.findings, std::back_inserter(latest.findings), tells_ending);
  std::ranges::stable_sort(latest.findings, std::greater(), &Finding::severity);
}

void add_placements(const AttemptLogs& launch, int number, std::string_view source,
                    std::vector<Placement>& placements) {
  if (placements.empty()) placements.reserve(launch.histories.size());
  for (const WorkerHistory& history : launch.histories) {
    for (const PlacedSegment& placed : history.segments)
      placements.push_back({placed.id, placed.worker.rank, number, placed.repeats_until});
  }
  for (const PlacedSegment& placed : launch.attached) {
    if (placed.segment->source == source)
      placements.push_back({placed.id, placed.worker.rank, number});
  }
}

void describe_latest(const AttemptEvidence& evidence, Judgement& judgement) {
  Verdict& verdict = judgement.verdict;
  for (const PlacedSegment* placed : evidence.segments) {
    judgement.last_progress =
        std::max(judgement.last_progress, placed->segment->pace.last_progress);
    judgement.last_fresh = std::max(judgement.last_fresh, placed->segment->pace.last_fresh);
  }
  if (evidence.source != nullptr) add_advice(evidence, verdict);
  const WorkerHistory* history = leading_history(evidence, verdict.latest());
  if (history != nullptr && history->back().bounds.last_good)
    verdict.loss_metric = history->back().bounds.last_good->metric;
  if (verdict.loss_metric.empty() && verdict.latest().onset)
    verdict.loss_metric = verdict.latest().onset->metric;
}

// That of its last records, where these are not the leading source's.
const Source* source_of(const AttemptLogs& launch, const Source* leading,
                        const RuleBook& rule_book) {
  const Source* own =
      launch.histories.empty() ? nullptr : rule_book.source(launch.histories.front().back().source);
  return own != nullptr ? own : leading;
}

// Records of another source are not judged, but a loss that they leave bad is never passed over.
void report_other_trouble(const AttemptLogs& launch, Attempt& attempt) {
  if (attempt.status == Status::kDiverged) return;
  for (const PlacedSegment& placed : launch.attached) {
    const Episode* bad = placed.segment->episodes.bad();
    if (bad == nullptr || !bad->fired() || placed.segment->counts.nonfinite == 0) continue;
    attempt.findings.insert(
        attempt.findings.begin(),
        {.rule = "other_format",
         .severity = Severity::kWarning,
         .summary =
             fmt::format("records of the format {} end with a loss that is not finite; judge "
                         "them with --format {}",
                         placed.segment->source, placed.segment->source),
         .where = placed.cite(bad->first, bad->text)});
    return;
  }
}

void report_other_sources(const std::vector<AttemptLogs>& launches, const RuleBook& rule_book,
                          Verdict& verdict) {
  CountBySource left_out;
  for (const AttemptLogs& launch : launches) {
    for (const PlacedSegment& placed : launch.attached) {
      const Segment& segment = *placed.segment;
      if (segment.has_records()) left_out[segment.source] += segment.fingerprint.count;
    }
  }
  for (const auto& [name, records] : left_out) {
    const Source* source = rule_book.source(name);
    if (source != nullptr && source->guessed) continue;
    verdict.latest().findings.push_back(
        {.rule = "other_format",
         .summary =
             fmt::format("{} of the format {} left out; {}", counted(records, "record"), name,
                         source == nullptr ? "its parser is needed, with --parsers"
                                           : "choose them with --format")});
  }
}

// Workers take much room, so only the last few earlier attempts that went wrong keep theirs.
void forget_old_workers(std::vector<Attempt>& earlier) {
  int kept = 0;
  for (Attempt& attempt : std::views::reverse(earlier)) {
    const bool went_wrong =
        attempt.onset || (attempt.failure && !is_cancellation(attempt.failure->kind));
    if (!went_wrong || ++kept > kEarlierAttemptsWithWorkers)
      attempt.workers = std::vector<WorkerState>();
  }
}

// Attempts are rebuilt from the records of `source`, which may be null.
Judgement judge_by(const Source* source, std::span<const LogView> logs, const RuleBook& rule_book,
                   const Circumstances& given) {
  Judgement judgement;
  Verdict& verdict = judgement.verdict;
  if (source != nullptr) {
    verdict.format = source->name;
    verdict.step_word = source->step_word;
  }
  const bool is_console = source == nullptr || !source->buffered;
  const std::vector<AttemptLogs> launches =
      find_launches(logs, verdict.format, is_console ? Pairing::kByEvidence : Pairing::kInOrder);
  const auto count =
      static_cast<std::size_t>(std::ranges::count_if(launches, &AttemptLogs::reached_training));
  if (count > 0) verdict.attempts.clear();
  int number = 0;
  for (const AttemptLogs& launch : launches) {
    if (!launch.reached_training) continue;
    const std::size_t still_to_come = count - ++number;
    for (const WorkerHistory& history : launch.histories) verdict.total_records += history.records;
    const Source* own = source_of(launch, source, rule_book);
    if (own != nullptr) {
      verdict.format = own->name;
      verdict.step_word = own->step_word;
    }
    add_placements(launch, number, verdict.format, judgement.placements);
    if (still_to_come > kEarlierAttemptsKept) continue;

    AttemptEvidence evidence(launch, own, rule_book.rules(own));
    evidence.all_read = given.all_read;
    if (still_to_come == 0 && &launch != &launches.back()) evidence.relaunch = &launches.back();
    Attempt attempt = judge_attempt(evidence, number, still_to_come == 0 ? given : Circumstances());
    // Without a start or a good record, a step that went back may only be the next epoch's.
    const bool began_anew = attempt.last_finite ||
                            std::ranges::any_of(evidence.segments, [](const PlacedSegment* placed) {
                              return placed->bounds().launched;
                            });
    if (began_anew) attempt.repeat = find_repeat(attempt, verdict.attempts);
    if (attempt.failure) attempt.failure->again = find_recurrence(attempt, verdict.attempts);
    forget_old_workers(verdict.attempts);
    if (is_console) report_other_trouble(launch, attempt);
    verdict.attempts.push_back(std::move(attempt));
    if (still_to_come == 0) describe_latest(evidence, judgement);
  }
  if (count == 0 && given.now) verdict.latest().ending = Ending::kRunning;
  if (!launches.empty() && !launches.back().reached_training) {
    add_early_failure(AttemptEvidence(launches.back(), source, rule_book.rules(source)), given.now,
                      verdict.latest());
  }
  if (const auto& failure = verdict.latest().failure;
      failure && verdict.latest().status != Status::kDiverged && !failure->advice.empty())
    verdict.next_step = failure->advice;
  if (is_console) report_other_sources(launches, rule_book, verdict);
  return judgement;
}

}  // namespace

const Source* leading_source(std::span<const LogView> logs, const RuleBook& rule_book) {
  CountBySource counts = count_records(logs);
  if (counts.empty()) counts = count_nonfinite_events(logs);
  const Source* best = nullptr;
  std::int64_t best_weight = 0;
  for (const auto& [name, count] : counts) {
    const Source* source = rule_book.source(name);
    if (source == nullptr || source->weight_of(count) <= best_weight) continue;
    best_weight = source->weight_of(count);
    best = source;
  }
  return best;
}

Judgement judge(std::span<const LogView> logs, const RuleBook& rule_book,
                const Circumstances& given) {
  const Witnesses witnesses(logs, rule_book);
  const std::vector<LogView>& console = witnesses.console;
  Judgement printed = judge_by(leading_source(console, rule_book), console, rule_book, given);
  std::vector<Testimony> filed;
  for (const std::vector<LogView>& files : witnesses.metric_files) {
    const Source* source = leading_source(files, rule_book);
    if (source == nullptr) continue;
    // The console still says how each launch ended, and what it saved.
    std::vector<LogView> both = files;
    both.insert(both.end(), console.begin(), console.end());
    filed.emplace_back(judge_by(source, both, rule_book, given), files);
  }
  Judgement logged = reconcile({std::move(printed), console}, std::move(filed));
  if (witnesses.probe.empty()) return logged;
  const Source& probe = *rule_book.source(kProbeSource);
  std::vector<LogView> both = witnesses.probe;
  both.insert(both.end(), console.begin(), console.end());
  return with_probe(std::move(logged), judge_by(&probe, both, rule_book, given), logs, probe);
}

}  // namespace nanwatch
