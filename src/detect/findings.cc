#include "detect/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "detect/bystanders.h"
#include "detect/stretches.h"
#include "model/phrases.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using Said = Dossier::Said;
using Track = Stretch::Track;

// A precursor this many records before the last finite one still leads straight into the onset.
constexpr std::int64_t kRecordsLeadingIn = 2;
constexpr std::int64_t kRecordsBeyondRoutine = 3;
constexpr std::int64_t kRecordsOfWarmUp = 25;
constexpr std::size_t kPeersForAnOutlier = 4;

enum class When { kLongBefore, kJustBefore, kAfter };

When when(const Dossier& dossier, const Attempt& attempt, const Piece& piece,
          const Remark& remark) {
  if (!attempt.onset) return When::kLongBefore;
  const Onset& onset = *attempt.onset;
  const Position& place = remark.mark.position.known() ? remark.mark.position : remark.after;
  const bool same_log = piece.log->path == onset.file;
  if (onset.position.known() ? !(place < onset.position)
                             : same_log && remark.mark.line >= onset.line) {
    return When::kAfter;
  }
  if (!attempt.last_finite || !(place < attempt.last_finite->position)) return When::kJustBefore;
  const Position& good = attempt.last_finite->position;
  const bool near =
      place.epoch == good.epoch && steps_between(place, good).value_or(INT64_MAX) <=
                                       kRecordsLeadingIn * dossier.interval.value_or(1);
  return near ? When::kJustBefore : When::kLongBefore;
}

void pull_back(Attempt& attempt, const Position& good) {
  if (attempt.safe_until && good < *attempt.safe_until) {
    attempt.safe_until = good.known() ? std::optional(good) : std::nullopt;
  }
}

std::optional<Finding> finding_of(const Dossier& dossier, const Said& said, Attempt& attempt) {
  const Note& note = *said.note;
  const Remark* remark = &note.latest;
  When timing = when(dossier, attempt, *said.piece, *remark);
  const bool is_warning = note.kind == MessageKind::kWarning;
  if (is_warning && timing != When::kJustBefore) {
    remark = &note.first;
    timing = when(dossier, attempt, *said.piece, *remark);
  }
  Finding finding{
      .rule = note.name,
      .summary = remark->summary.empty() ? shortened(remark->text, 120) : remark->summary,
      .where = said.piece->cite(remark->mark, remark->text),
      .after = remark->mark.position.known() ? Position{} : remark->after,
      .count = note.count,
      .tensor = remark->tensor,
      .path = remark->path,
      .precursor = attempt.onset && timing != When::kAfter};
  const Rule* rule = dossier.rules.find(note.name);
  if (is_nonfinite(note)) {
    const bool fatal = note.kind == MessageKind::kFatal && attempt.status == Status::kDiverged;
    if (!dossier.rules[RuleId::kTrainerMessage].enabled) return std::nullopt;
    finding.severity =
        fatal && timing != When::kLongBefore ? Severity::kCritical : Severity::kWarning;
    finding.precursor = finding.precursor && !fatal;
  } else if (is_warning) {
    if (rule != nullptr && !rule->enabled) return std::nullopt;
    finding.severity = rule != nullptr ? rule->severity : Severity::kWarning;
    finding.alerts = rule != nullptr && rule->alert;
  } else if ((note.kind != MessageKind::kClue && note.kind != MessageKind::kSkip) ||
             timing == When::kLongBefore) {
    return std::nullopt;
  }
  const bool is_jump = rule == &dossier.rules[RuleId::kLossSpike];
  if ((is_warning || is_jump) && timing == When::kJustBefore && remark->after.known()) {
    pull_back(attempt, remark->after);
  }
  return finding;
}

void add_notes(const Dossier& dossier, Attempt& attempt) {
  std::map<std::string, Finding> by_name;
  for (const Said& said : dossier.notes) {
    auto finding = finding_of(dossier, said, attempt);
    if (!finding) continue;
    const auto [known, added] = by_name.try_emplace(finding->rule, *finding);
    if (added) continue;
    const auto key = [](const Finding& of) {
      return std::tuple(!of.precursor, -static_cast<int>(of.severity),
                        std::max(of.after, of.where->position), of.where->time);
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
  std::ranges::stable_sort(findings, {}, [](const Finding& of) {
    return std::pair(std::max(of.after, of.where->position), of.where->line);
  });
  std::ranges::move(findings, std::back_inserter(attempt.findings));
}

// An explosion or a freeze that is not the onset is a precursor, or a warning while it is young.
void add_slow_trouble(const Dossier& dossier, Track track, Attempt& attempt) {
  const Dossier::Trouble* first = nullptr;
  for (const Dossier::Worker& worker : dossier.workers) {
    const Dossier::Trouble* trouble = worker.trouble(track);
    if (trouble == nullptr || (track == Track::kFrozen && trouble->stretch.fired == 0)) continue;
    if (first == nullptr || trouble->stretch.first.position < first->stretch.first.position)
      first = trouble;
  }
  if (first == nullptr || attempt.status != Status::kDiverged) return;
  const Stretch& stretch = first->stretch;
  if (attempt.onset->evidence == evidence_of(stretch.first_sign)) return;
  const bool precursor =
      !attempt.onset->position.known() || stretch.first.position < attempt.onset->position;
  if (precursor) pull_back(attempt, first->good_before ? first->good_before->position : Position{});
  attempt.findings.push_back(
      {.rule = dossier.rules[stretch.first_sign].name,
       .severity = Severity::kWarning,
       .summary =
           fmt::format("{} from {}: {}", sign_text(stretch.first_sign),
                       position_text(stretch.first.position, dossier.step_word()), stretch.values),
       .where = first->piece->cite(stretch.first, stretch.text),
       .precursor = precursor});
}

// Too short for its rule, but an excerpt or a log that has ended shows no more than this.
void add_open_trouble(const Dossier& dossier, Attempt& attempt) {
  if (attempt.status == Status::kDiverged) return;
  const Dossier::Trouble* longest = nullptr;
  for (const Dossier::Worker& worker : dossier.workers) {
    const Dossier::Trouble* trouble = worker.trouble(Track::kBad);
    if (trouble != nullptr &&
        (longest == nullptr || trouble->stretch.length.records > longest->stretch.length.records))
      longest = trouble;
  }
  if (longest == nullptr) return;
  const Stretch& stretch = longest->stretch;
  const Rule& rule = dossier.rules[stretch.first_sign];
  // A loss scaler overflows now and then, and many times in a row when it starts.
  const bool routine = stretch.length.records < kRecordsBeyondRoutine ||
                       (!longest->good_before && stretch.length.records < kRecordsOfWarmUp);
  attempt.findings.push_back(
      {.rule = rule.name,
       .severity = routine ? Severity::kInfo : Severity::kWarning,
       .summary = fmt::format(
           "{} in the last {}, from {}: too few to call it diverged", sign_text(stretch.first_sign),
           stretch.length.records == 1 ? "record" : counted(stretch.length.records, "record"),
           position_text(stretch.first.position, dossier.step_word())),
       .where = longest->piece->cite(stretch.first, stretch.text)});
}

void add_outliers(const Dossier& dossier, Attempt& attempt) {
  const Rule& rule = dossier.rules[RuleId::kRankOutlier];
  std::vector<std::pair<double, const Life*>> levels;
  for (const Life& life : dossier.launch.lives) {
    const Baseline& losses = life.back().losses;
    if (static_cast<double>(losses.count) >= rule.records && life.worker().rank)
      levels.emplace_back(losses.typical, &life);
  }
  if (!rule.enabled || levels.size() < kPeersForAnOutlier) return;
  std::ranges::stable_sort(levels, {}, &std::pair<double, const Life*>::first);
  const auto [median, middle] = levels[levels.size() / 2];
  std::vector<Rank> ranks;
  const Life* example = nullptr;
  for (const auto& [level, life] : levels) {
    // A rank whose file is still being read is at another stage of training.
    const bool abreast = std::abs(life->records - middle->records) * 10 <= middle->records;
    if (!abreast || (level < median * rule.factor && level * rule.factor > median)) continue;
    ranks.push_back(*life->worker().rank);
    example = life;
  }
  if (example == nullptr || ranks.size() * 4 > levels.size()) return;
  std::ranges::sort(ranks);
  attempt.findings.push_back(
      {.rule = rule.name,
       .severity = rule.severity,
       .summary = fmt::format("the loss of {} is about {:.3g}, where its peers' is {:.3g}",
                              ranks_text(ranks), example->back().losses.typical, median),
       .where =
           example->pieces.back().cite(example->back().last_good.value_or(example->back().last)),
       .precursor = attempt.status == Status::kDiverged,
       .alerts = rule.alert});
}

}  // namespace

void add_findings(const Dossier& dossier, Attempt& attempt) {
  if (attempt.last_finite) attempt.safe_until = attempt.last_finite->position;
  add_slow_trouble(dossier, Track::kExploded, attempt);
  add_slow_trouble(dossier, Track::kFrozen, attempt);
  add_open_trouble(dossier, attempt);
  add_notes(dossier, attempt);
  add_outliers(dossier, attempt);
  if (attempt.status != Status::kDiverged) {
    const auto good = dossier.last_good();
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
  if (!dossier.launch.starting.empty()) {
    const Piece& piece = dossier.launch.starting.front();
    attempt.findings.push_back({.rule = "relaunched",
                                .summary = "a later launch has not logged a training record",
                                .where = piece.cite({.line = piece.segment->first_line,
                                                     .time = piece.segment->first_time})});
  }
}

}  // namespace nanwatch
