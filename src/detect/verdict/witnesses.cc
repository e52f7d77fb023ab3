#include "detect/verdict/witnesses.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <tuple>

#include "detect/rules/stall.h"
#include "detect/verdict/probe/probed_launch.h"
#include "record/step_gatherer.h"

namespace nanwatch {
namespace {

// Writers flush every few minutes, so a file that has been still for longer is another launch's.
constexpr std::chrono::hours kLongerThanAnyBuffer{1};
constexpr std::chrono::seconds kCopiedTogether{10};
// A console may print an epoch with only two decimals.
constexpr double kEpochRounding = 0.0051;

bool is_older(const std::optional<WallTime>& a, const std::optional<WallTime>& b, Duration by) {
  return a && b && *a + by < *b;
}

const Segment* first_with_records(const LogView& log) {
  const auto found = std::ranges::find_if(log.summary->segments, &Segment::has_records);
  return found == log.summary->segments.end() ? nullptr : &*found;
}

// A writer that gains a column writes all its rows again.
bool is_written_again(const LogView& old, const LogView& next) {
  if (!old.rewritten || next.path != old.path || next.number <= old.number) return false;
  const Segment* before = first_with_records(old);
  const Segment* after = first_with_records(next);
  return before != nullptr && after != nullptr &&
         before->bounds.first.position == after->bounds.first.position &&
         (before->levels.losses.empty() || after->levels.losses.empty() ||
          before->levels.losses.front().first == after->levels.losses.front().first);
}

// A run's closing results, such as those beside its hyperparameters, go into a file of their own,
// where they look like a new launch's first step.
bool holds_results_of(const LogView& log, const LogView& run) {
  const Segment* results = first_with_records(log);
  const Segment* training = first_with_records(run);
  if (training == nullptr || training->fingerprint.count == 1) return false;
  const auto folder_of = [](std::string_view path) { return path.substr(0, path.rfind('/') + 1); };
  if (log.path == run.path) return false;
  const auto& own = results->levels.losses;
  return (log.path.starts_with(folder_of(run.path)) &&
          folder_of(log.path) != folder_of(run.path)) ||
         (!own.empty() && std::ranges::count(training->levels.losses, own.front().metric,
                                             &LossLevels::metric) == 0);
}

bool adds_nothing(const LogView& log, const std::vector<LogView>& files) {
  const Segment* first = first_with_records(log);
  const bool one_good_record = first != nullptr && log.summary->segments.size() == 1 &&
                               first->fingerprint.count == 1 && first->counts.good == 1;
  return (log.rewritten || one_good_record) &&
         std::ranges::any_of(files, [&](const LogView& other) {
           return is_written_again(log, other) || (one_good_record && holds_results_of(log, other));
         });
}

LogView newest_history(const std::vector<LogView>& copies) {
  const auto newest = std::ranges::max(copies, {}, &LogView::modified).modified;
  return std::ranges::max(copies, {}, [&](const LogView& log) {
    const Position& last = log.summary->latest;
    return std::tuple(last.known(), !log.rewritten,
                      !is_older(log.modified, newest, kCopiedTogether), last.step, log.name_order);
  });
}

const Attempt& latest_of(const Testimony& testimony) {
  return testimony.judgement.verdict.latest();
}

// By more than two witnesses of one launch can differ, where one may count batches in an epoch and
// the other all updates.
bool is_well_before(const Position& a, const Position& b, std::int64_t interval) {
  if (a.epoch && b.epoch) return *a.epoch + 1 < *b.epoch;
  return a.step && b.step && !a.epoch && !b.epoch && *a.step + interval < *b.step;
}

// Whether the launch that is still written began later on than `old`, as a resumed one does, or has
// not come as far. A buffer can only make the older witness of the same launch lag behind.
bool has_another_span(const Attempt& old, const Attempt& later) {
  const std::int64_t interval = std::max(old.log_interval, later.log_interval).value_or(1);
  return is_well_before(old.first, later.first, interval) ||
         is_well_before(later.furthest, old.furthest, interval);
}

// Whether `a` had been written before the launch that `b` tells of.
bool predates(const Testimony& a, const Testimony& b) {
  return is_older(a.written, b.written, kLongerThanAnyBuffer) ||
         is_older(a.written, b.watched_since, {});
}

// The same for a metric file and a console, whose steps can tell it within the hour. The reverse
// proves nothing, since a console's bar may leave only its last frame.
bool predates_console(const Testimony& file, const Testimony& console) {
  const Attempt& printed = latest_of(console);
  return predates(file, console) ||
         (is_older(file.written, console.written, kCopiedTogether) && printed.records > 1 &&
          printed.status != Status::kDiverged && has_another_span(latest_of(file), printed));
}

// As far as can be told where one may count batches in an epoch, and the other all updates.
bool have_same_trouble(const Attempt& a, const Attempt& b) {
  if (a.status != b.status) return false;
  if (!a.onset || !b.onset) return true;
  const Position& own = a.onset->position;
  const Position& other = b.onset->position;
  if (own.epoch && other.epoch) return std::abs(*own.epoch - *other.epoch) <= 1;
  return !own.step || !other.step || own.epoch || other.epoch ||
         std::abs(*own.step - *other.step) <= std::max(a.log_interval, b.log_interval).value_or(1);
}

bool is_earlier_attempt(const Attempt& attempt, const Verdict& verdict) {
  return std::ranges::any_of(verdict.earlier(), [&](const Attempt& earlier) {
    return have_same_trouble(attempt, earlier);
  });
}

// Whether its latest attempt is over, and `other` tells of a later one.
bool is_superseded(const Testimony& testimony, const Testimony& other) {
  if (latest_of(other).status == Status::kUnknown) return false;
  const Verdict& later = other.judgement.verdict;
  return predates(testimony, other) ||
         (later.attempts.size() > testimony.judgement.verdict.attempts.size() &&
          is_earlier_attempt(latest_of(testimony), later));
}

bool is_worse(const Testimony& a, const Testimony& b) {
  return latest_of(a).status > latest_of(b).status && !is_superseded(a, b);
}

bool is_fuller(const Testimony& a, const Testimony& b) {
  const auto fullness = [](const Testimony& of) {
    return std::pair(of.judgement.verdict.attempts.size(), of.judgement.verdict.total_records);
  };
  if (is_worse(a, b) || is_worse(b, a)) return is_worse(a, b);
  if (is_superseded(a, b) != is_superseded(b, a)) return is_superseded(b, a);
  return fullness(a) > fullness(b);
}

bool replaces_console(const Testimony& file, const Testimony& console) {
  const Attempt& printed = latest_of(console);
  if (predates_console(file, console)) return false;
  if (is_worse(file, console)) return true;
  if (predates(console, file)) return true;
  // A bar that is redrawn in place leaves only its last frame.
  return printed.status == latest_of(file).status && printed.onset && !printed.last_finite &&
         !printed.may_stop && latest_of(file).last_finite && !is_superseded(file, console);
}

void lend_step(const Position& from, Position& to) {
  if (!to.step && to.epoch && from.epoch && std::abs(*from.epoch - *to.epoch) < kEpochRounding)
    to.step = from.step;
}

void lend_steps(const Attempt& file, Attempt& printed) {
  const bool same_end = file.records == printed.records;
  const bool same_onset = file.onset && printed.onset && file.status == printed.status &&
                          file.onset->evidence == printed.onset->evidence;
  const bool safe_to_last =
      printed.last_finite && printed.safe_until == printed.last_finite->position;
  if (same_onset) lend_step(file.onset->position, printed.onset->position);
  if (file.last_finite && printed.last_finite && (same_onset || (same_end && !printed.onset)))
    lend_step(file.last_finite->position, printed.last_finite->position);
  if (same_end) {
    lend_step(file.first, printed.first);
    lend_step(file.furthest, printed.furthest);
  }
  if (!file.safe_until || !printed.safe_until) return;
  const Position& safe = *file.safe_until;
  if (safe_to_last) printed.safe_until = printed.last_finite->position;
  if (!safe.epoch || !printed.safe_until->epoch) {
    if (file.status == Status::kDiverged && is_before(safe, *printed.safe_until) &&
        is_at_or_before(file.onset->position, *printed.safe_until))
      printed.safe_until = safe;
    return;
  }
  const double gap = *printed.safe_until->epoch - *safe.epoch;
  const bool is_same_record = same_onset || !printed.safe_until->step;
  if (gap > kEpochRounding || (gap > -kEpochRounding && safe_to_last && is_same_record))
    printed.safe_global_step = safe.step;
}

// What the witness that does not lead has to add.
void add_doubts(const Testimony& other, Testimony& leading) {
  const Attempt& attempt = latest_of(other);
  Verdict& verdict = leading.judgement.verdict;
  auto& findings = verdict.latest().findings;
  const auto is_damage = [](const Finding& finding) {
    return finding.rule == StepGatherer::kDamageRule;
  };
  if (std::ranges::none_of(findings, is_damage))
    std::ranges::copy_if(attempt.findings, std::back_inserter(findings), is_damage);
  if (attempt.status > verdict.latest().status && attempt.onset &&
      !is_earlier_attempt(attempt, verdict)) {
    findings.push_back(
        {.rule = "older_file",
         .severity = Severity::kWarning,
         .summary = fmt::format("an older file shows a launch that {}", name_of(attempt.status)),
         .where = attempt.onset});
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::severity);
}

// Only the console is written at once, so only its silence can show a stall.
void take_stall(const Testimony& console, Testimony& file) {
  const Attempt& printed = latest_of(console);
  Attempt& attempt = file.judgement.verdict.latest();
  if (printed.ending != Ending::kStalled || attempt.ending != Ending::kRunning ||
      predates(console, file))
    return;
  attempt.ending = printed.ending;
  attempt.suspect_ranks = printed.suspect_ranks;
  std::ranges::copy_if(printed.findings, std::back_inserter(attempt.findings),
                       [](const Finding& finding) { return finding.rule == Stall::kName; });
}

}  // namespace

Witnesses::Witnesses(std::span<const LogView> logs, const RuleBook& rule_book) {
  std::map<std::string_view, std::vector<LogView>> by_source;
  console.reserve(logs.size());
  for (const LogView& log : logs) {
    if (is_probe_log(log)) {
      probe.push_back(log);
      continue;
    }
    const auto& segments = log.summary->segments;
    const auto sourced = std::ranges::find_if(
        segments, [](const Segment& segment) { return !segment.source.empty(); });
    const Source* source = sourced == segments.end() ? nullptr : rule_book.source(sourced->source);
    (source != nullptr && source->buffered ? by_source[source->name] : console).push_back(log);
  }
  for (const auto& [name, files] : by_source) {
    std::vector<LogView>& kept = metric_files.emplace_back();
    if (rule_book.source(name)->whole_history) {
      kept.push_back(newest_history(files));
      continue;
    }
    std::ranges::copy_if(files, std::back_inserter(kept),
                         [&all = files](const LogView& log) { return !adds_nothing(log, all); });
  }
}

Testimony::Testimony(Judgement of, std::span<const LogView> logs) : judgement(std::move(of)) {
  const std::vector<SegmentId>& segments = judgement.verdict.latest().segments;
  bool all_watched = true;
  for (const LogView& log : logs) {
    for (const SegmentId id : std::ranges::equal_range(segments, log.number, {}, &SegmentId::log)) {
      written = std::max(written, log.modified);
      const Segment& segment = log.summary->segments[id.index];
      if (!segment.has_records()) continue;
      all_watched = all_watched && segment.pace.born_watched;
      watched_since = std::max(watched_since, segment.pace.watched_since);
    }
  }
  if (!all_watched) watched_since.reset();
}

Judgement reconcile(Testimony console, std::vector<Testimony> metric_files) {
  Testimony* best = nullptr;
  for (Testimony& file : metric_files) {
    if (latest_of(file).status == Status::kUnknown) continue;
    if (best == nullptr || is_fuller(file, *best)) best = &file;
  }
  Testimony* leading = &console;
  const bool has_records = latest_of(console).furthest.known() || latest_of(console).records > 0;
  if (best != nullptr &&
      ((!has_records && !is_worse(console, *best)) || replaces_console(*best, console))) {
    leading = best;
    take_stall(console, *best);
    // A job whose console shows sound training is not stopped for what a guessed name holds.
    if (has_records && latest_of(console).status != Status::kDiverged && !predates(console, *best))
      best->judgement.verdict.latest().may_stop = false;
    add_doubts(console, *best);
  } else if (best != nullptr && !predates_console(*best, console)) {
    auto& printed = console.judgement.verdict.attempts;
    const auto& filed = best->judgement.verdict.attempts;
    for (std::size_t back = 1; back <= std::min(printed.size(), filed.size()); ++back)
      lend_steps(filed[filed.size() - back], printed[printed.size() - back]);
  }
  for (const Testimony& file : metric_files) {
    if (&file != leading) add_doubts(file, *leading);
  }
  return std::move(leading->judgement);
}

}  // namespace nanwatch
