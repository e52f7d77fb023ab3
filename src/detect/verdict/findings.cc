#include "detect/verdict/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/phrases.h"
#include "util/text.h"

namespace nanwatch {
namespace {

// A precursor this many records before the last finite one still leads straight into the onset.
constexpr std::int64_t kRecordsLeadingIn = 2;
constexpr std::int64_t kRecordsBeyondRoutine = 3;
constexpr std::int64_t kRecordsOfWarmUp = 25;

enum class Timing { kLongBefore, kJustBefore, kAfter };

Timing timing_of(const AttemptEvidence& evidence, const Attempt& attempt,
                 const PlacedSegment& placed, const Occurrence& occurrence) {
  if (!attempt.onset) return Timing::kLongBefore;
  const Onset& onset = *attempt.onset;
  const Position& place =
      occurrence.point.position.known() ? occurrence.point.position : occurrence.after;
  const bool same_log = placed.log->path == onset.file;
  if (onset.position.known() ? !probably_before(place, onset.position)
                             : same_log && occurrence.point.line >= onset.line) {
    return Timing::kAfter;
  }
  if (!attempt.last_finite || !probably_before(place, attempt.last_finite->position))
    return Timing::kJustBefore;
  const Position& good = attempt.last_finite->position;
  const bool near =
      place.epoch == good.epoch && steps_between(place, good).value_or(INT64_MAX) <=
                                       kRecordsLeadingIn * evidence.interval.value_or(1);
  return near ? Timing::kJustBefore : Timing::kLongBefore;
}

void pull_back(Attempt& attempt, const Position& good) {
  if (attempt.safe_until && probably_before(good, *attempt.safe_until)) {
    attempt.safe_until = good.known() ? std::optional(good) : std::nullopt;
  }
}

std::optional<Finding> finding_of(const AttemptEvidence& evidence, const PlacedEvent& event,
                                  Attempt& attempt) {
  const EventTally& tally = *event.tally;
  const Occurrence* occurrence = &tally.latest;
  Timing timing = timing_of(evidence, attempt, *event.placed, *occurrence);
  const bool is_warning = tally.kind == EventKind::kWarning;
  if (is_warning && timing != Timing::kJustBefore) {
    occurrence = event.first;
    timing = timing_of(evidence, attempt, *event.placed, *occurrence);
  }
  Finding finding{.rule = tally.name,
                  .summary = occurrence->summary.empty() ? shortened(occurrence->text, 120)
                                                         : occurrence->summary,
                  .where = event.placed->cite(occurrence->point, occurrence->text),
                  .after = occurrence->point.position.known() ? Position{} : occurrence->after,
                  .count = tally.count,
                  .tensor = occurrence->tensor,
                  .path = occurrence->path,
                  .precursor = attempt.onset && timing != Timing::kAfter};
  const Rule* rule = evidence.rules.find(tally.name);
  if (is_nonfinite(tally.kind)) {
    const bool fatal = tally.kind == EventKind::kFatal && attempt.status == Status::kDiverged;
    if (!evidence.rules.trainer_message().enabled) return std::nullopt;
    finding.severity =
        fatal && timing != Timing::kLongBefore ? Severity::kCritical : Severity::kWarning;
    finding.precursor = finding.precursor && !fatal;
  } else if (is_warning) {
    if (rule != nullptr && !rule->enabled) return std::nullopt;
    finding.severity = rule != nullptr ? rule->severity : Severity::kWarning;
    finding.alerts = rule != nullptr && rule->alert;
  } else if ((tally.kind != EventKind::kClue && tally.kind != EventKind::kSkip) ||
             timing == Timing::kLongBefore) {
    return std::nullopt;
  }
  const bool dooms = is_warning || (rule != nullptr && rule->clues_doom_checkpoints);
  if (dooms && timing == Timing::kJustBefore && occurrence->after.known()) {
    pull_back(attempt, occurrence->after);
  }
  return finding;
}

auto place_of(const Finding& finding) {
  return std::max(sort_key(finding.after), sort_key(finding.where->position));
}

void add_event_findings(const AttemptEvidence& evidence, Attempt& attempt) {
  std::map<std::string, Finding> by_name;
  for (const PlacedEvent& event : evidence.events) {
    auto finding = finding_of(evidence, event, attempt);
    if (!finding) continue;
    const auto [known, added] = by_name.try_emplace(finding->rule, *finding);
    if (added) continue;
    const auto key = [](const Finding& of) {
      return std::tuple(!of.precursor, -static_cast<int>(of.severity), place_of(of),
                        of.where->time);
    };
    finding->count = known->second.count += finding->count;
    if (key(*finding) < key(known->second)) known->second = std::move(*finding);
  }
  std::vector<Finding> findings;
  for (auto& [name, finding] : by_name) {
    const bool is_onset = attempt.onset && finding.where->file == attempt.onset->file &&
                          finding.where->line == attempt.onset->line;
    if (is_onset) {
      Finding& onset = attempt.findings.front();
      if (!finding.tensor.empty()) onset.tensor = finding.tensor;
      if (!finding.path.empty()) onset.path = finding.path;
      if (finding.severity != Severity::kCritical && !finding.alerts) continue;
      if (onset.summary == finding.summary) continue;
    }
    if (finding.count > 1) finding.summary += fmt::format(" ({} such lines)", finding.count);
    findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(
      findings, {}, [](const Finding& of) { return std::pair(place_of(of), of.where->line); });
  std::ranges::move(findings, std::back_inserter(attempt.findings));
}

// An episode on a track of its own that is not the onset is a precursor of it, or came after.
void add_slow_trouble(const AttemptEvidence& evidence, const SymptomRule& rule, Attempt& attempt) {
  if (attempt.status != Status::kDiverged || attempt.onset->evidence == rule.nature.evidence)
    return;
  const PlacedEpisode* first = nullptr;
  for (const PlacedEpisode* each : evidence.open_on(rule.track)) {
    if (each == nullptr || !(rule.nature.warns_early || each->episode.fired())) continue;
    if (first == nullptr ||
        probably_before(each->episode.first.position, first->episode.first.position))
      first = each;
  }
  if (first == nullptr) return;
  const Episode& episode = first->episode;
  const Position& onset = attempt.onset->position;
  const bool precursor = !onset.known() || probably_before(episode.first.position, onset);
  if (precursor) pull_back(attempt, first->good_before ? first->good_before->position : Position{});
  attempt.findings.push_back(
      {.rule = rule.name,
       .severity = Severity::kWarning,
       .summary =
           fmt::format("{} from {}: {}", rule.nature.text,
                       position_text(episode.first.position, evidence.step_word()), episode.values),
       .where = first->placed->cite(episode.first, episode.text),
       .precursor = precursor});
}

// Too short for its rule, but an excerpt or a log that has ended shows no more than this.
void add_open_trouble(const AttemptEvidence& evidence, Attempt& attempt) {
  if (attempt.status == Status::kDiverged) return;
  const PlacedEpisode* longest = nullptr;
  for (const PlacedEpisode* trouble : evidence.open_on("")) {
    if (trouble != nullptr &&
        (longest == nullptr || trouble->episode.length.records > longest->episode.length.records))
      longest = trouble;
  }
  if (longest == nullptr) return;
  const Episode& episode = longest->episode;
  const SymptomRule& rule = evidence.first_rule(episode);
  // A loss scaler overflows now and then, and many times in a row when it starts.
  const bool routine = episode.length.records < kRecordsBeyondRoutine ||
                       (!longest->good_before && episode.length.records < kRecordsOfWarmUp);
  attempt.findings.push_back(
      {.rule = rule.name,
       .severity = routine ? Severity::kInfo : Severity::kWarning,
       .summary = fmt::format(
           "{} in the last {}, from {}: too few to call it diverged", rule.nature.text,
           episode.length.records == 1 ? "record" : counted(episode.length.records, "record"),
           position_text(episode.first.position, evidence.step_word())),
       .where = longest->placed->cite(episode.first, episode.text)});
}

}  // namespace

void add_findings(const AttemptEvidence& evidence, Attempt& attempt) {
  if (attempt.last_finite) attempt.safe_until = attempt.last_finite->position;
  for (const SymptomRule* rule : evidence.rules.diverging) {
    if (rule->nature.own_track) add_slow_trouble(evidence, *rule, attempt);
  }
  add_open_trouble(evidence, attempt);
  add_event_findings(evidence, attempt);
  if (attempt.status != Status::kDiverged) {
    const auto good = evidence.last_good();
    attempt.safe_until = good ? std::optional(good->position) : std::nullopt;
  }
  const bool no_loss = std::ranges::none_of(
      attempt.workers, [](const WorkerState& worker) { return worker.loss.has_value(); });
  if (no_loss && attempt.status == Status::kHealthy && attempt.records > 0) {
    attempt.findings.push_back(
        {.rule = "no_loss",
         .summary =
             "these records give no value for the batch loss, so a NaN might not show in them"});
  }
  if (evidence.relaunch != nullptr) {
    const PlacedSegment& placed = evidence.relaunch->attached.front();
    attempt.findings.push_back({.rule = "relaunched",
                                .summary = "a later launch has not logged a training record",
                                .where = placed.cite({.line = placed.bounds().first_line,
                                                      .time = placed.bounds().first_time})});
  }
}

}  // namespace nanwatch
