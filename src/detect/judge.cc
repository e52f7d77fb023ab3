#include "detect/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "decode/text/assembler.h"
#include "detect/bystanders.h"
#include "detect/ending.h"
#include "detect/findings.h"
#include "detect/launches.h"
#include "detect/onset.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kEarlierAttemptsKept = 200;

struct Census {
  const Format* format = nullptr;
  std::map<std::string_view, std::int64_t> records;
};

// The format with the most records or, where there are none, the most non-finite messages.
Census take_census(std::span<const LogView> logs, const Catalog& catalog) {
  Census census;
  std::map<std::string_view, std::int64_t> messages;
  for (const LogView& log : logs) {
    for (const Segment& segment : log.summary->segments) {
      if (segment.has_records()) census.records[segment.format] += segment.footprint.count;
      for (const Note& note : segment.notes) {
        if (is_nonfinite(note)) messages[note.format] += note.count;
      }
    }
  }
  std::int64_t best = 0;
  for (const auto& [name, count] : census.records.empty() ? messages : census.records) {
    const Format* format = catalog.find(name);
    if (format == nullptr || format_weight(*format, count) <= best) continue;
    best = format_weight(*format, count);
    census.format = format;
  }
  return census;
}

void gather_saves(const Dossier& dossier, Attempt& attempt) {
  std::set<std::tuple<std::string_view, Position, Position>> seen;
  std::set<std::string> folders;
  for (const Piece* piece : dossier.pieces) {
    const Segment& segment = *piece->segment;
    for (const SaveLine& save : segment.saves) {
      if (seen.emplace(save.path, save.named, save.after).second) attempt.saves.push_back(save);
    }
    if (attempt.working_directory.empty()) attempt.working_directory = segment.working_directory;
    if (!segment.checkpoint_folder.empty()) folders.insert(segment.checkpoint_folder);
  }
  std::ranges::stable_sort(attempt.saves, {}, &SaveLine::after);
  attempt.checkpoint_folders.assign(folders.begin(), folders.end());
}

void measure_since_onset(const Dossier& dossier, Attempt& attempt) {
  if (attempt.status != Status::kDiverged) return;
  for (const Piece* piece : dossier.pieces) {
    const auto& last = piece->segment->last.time;
    if (!comparable(last, attempt.onset->time) || last < attempt.onset->time) continue;
    attempt.since_onset =
        std::max(attempt.since_onset.value_or(Duration()), *last - *attempt.onset->time);
  }
}

// The worker that the onset is about, or else the first.
const Life* leading_life(const Dossier& dossier, const Attempt& attempt) {
  for (const Life& life : dossier.launch.lives) {
    if (attempt.onset && life.worker().rank == attempt.onset->rank) return &life;
  }
  return dossier.launch.lives.empty() ? nullptr : &dossier.launch.lives.front();
}

void draw_outline(const Dossier& dossier, Attempt& attempt) {
  const Life* life = leading_life(dossier, attempt);
  if (life == nullptr) return;
  Outline outline;
  std::optional<std::int64_t> onset;
  for (const Piece& piece : life->pieces) {
    const Outline& own = piece.segment->outline;
    for (const Stretch& stretch : piece.segment->stretches) {
      if (attempt.onset_segment == piece.id && stretch.first.line == attempt.onset->line) {
        onset = outline.count() + stretch.outlined_before / own.span_length;
      }
    }
    for (const float loss : own.spans) outline.add(loss);
  }
  if (onset) attempt.onset_span = *onset / outline.span_length;
  attempt.loss_outline = std::move(outline.spans);
}

Attempt judge_attempt(const Dossier& dossier, int number, std::optional<WallTime> now) {
  Attempt attempt{
      .number = number, .world_size = dossier.world_size, .log_interval = dossier.interval};
  for (const Life& life : dossier.launch.lives) attempt.records += life.records;
  find_onset(dossier, attempt);
  add_findings(dossier, attempt);
  find_ending(dossier, now, attempt);
  std::ranges::stable_sort(attempt.findings, std::greater(), &Finding::severity);
  measure_since_onset(dossier, attempt);
  gather_saves(dossier, attempt);
  for (const Piece* piece : dossier.pieces) attempt.segments.push_back(piece->id);
  std::ranges::sort(attempt.segments);
  draw_outline(dossier, attempt);
  return attempt;
}

// Where an onset has no step, the last finite record stands for it.
std::optional<Position> place_of_death(const Attempt& attempt) {
  if (attempt.onset->position.known()) return attempt.onset->position;
  return attempt.last_finite ? std::optional(attempt.last_finite->position) : std::nullopt;
}

std::optional<Repeat> find_repeat(const Attempt& attempt, const std::vector<Attempt>& earlier) {
  if (attempt.status != Status::kDiverged) return std::nullopt;
  // On a single host, it is the same one whatever the cause.
  const bool one_host = std::ranges::all_of(attempt.workers,
                                            [&](const WorkerState& worker) {
                                              return worker.host == attempt.onset->host;
                                            }) &&
                        attempt.workers.size() > 1;
  std::optional<Repeat> found;
  for (const Attempt& other : earlier) {
    if (other.status != Status::kDiverged) continue;
    const Repeat repeat{
        other.number, place_of_death(attempt) && place_of_death(attempt) == place_of_death(other),
        !one_host && !attempt.onset->host.empty() && attempt.onset->host == other.onset->host};
    if (repeat.same_step || (repeat.same_host && !(found && found->same_step))) found = repeat;
  }
  return found;
}

void add_advice(const Dossier& dossier, Verdict& verdict) {
  const Format& format = *dossier.format;
  const auto remark = [&](std::string_view name) {
    const auto text = format.remarks.find(std::string(name));
    if (text != format.remarks.end() && std::ranges::count(verdict.remarks, text->second) == 0) {
      verdict.remarks.push_back(text->second);
    }
  };
  if (verdict.latest().onset) remark(name_of(verdict.latest().onset->evidence));
  for (const Dossier::Worker& worker : dossier.workers) {
    for (const Dossier::Trouble& trouble : worker.troubles) {
      const Stretch& stretch = trouble.stretch;
      if (!verdict.latest().onset || stretch.first.position != verdict.latest().onset->position)
        continue;
      if (stretch.mean_is_finite && verdict.latest().status == Status::kDiverged)
        remark("finite_mean");
      if (stretch.in_running_mean) remark("running_mean");
      for (const RuleId sign : {RuleId::kGradNorm, RuleId::kMissingLoss, RuleId::kZeroLoss}) {
        if (stretch.streaks[static_cast<std::size_t>(sign)].records > 0)
          remark(dossier.rules[sign].name);
      }
    }
  }
  const bool stalled =
      verdict.latest().status != Status::kDiverged && verdict.latest().ending == Ending::kStalled;
  const auto advice =
      format.advice.find(std::string(stalled ? "stalled" : name_of(verdict.latest().status)));
  if (advice != format.advice.end()) verdict.next_step = advice->second;
}

void report_other_formats(const Census& census, const Catalog& catalog, Verdict& verdict) {
  for (const auto& [name, records] : census.records) {
    const Format* format = catalog.find(name);
    if (format != nullptr && (format == census.format || format->fallback)) continue;
    verdict.latest().findings.push_back(
        {.rule = "other_format",
         .summary =
             fmt::format("{} of the format {} left out; {}", counted(records, "record"), name,
                         format == nullptr ? "its parser is needed, with --parsers"
                                           : "choose them with --format")});
  }
}

void place(const Launch& launch, int number, std::string_view format,
           std::vector<Placement>& placements) {
  for (const Life& life : launch.lives) {
    for (const Piece& piece : life.pieces)
      placements.push_back({piece.id, piece.worker.rank, number, piece.repeats_until});
  }
  for (const Piece& piece : launch.bystanders) {
    if (piece.segment->format == format)
      placements.push_back({piece.id, piece.worker.rank, number});
  }
}

}  // namespace

Judgement judge(std::span<const LogView> logs, const ParsersAndRules& parsers_and_rules,
                std::optional<WallTime> now) {
  const Census census = take_census(logs, parsers_and_rules.catalog());
  Judgement judgement;
  Verdict& verdict = judgement.verdict;
  if (census.format != nullptr) {
    verdict.format = census.format->name;
    verdict.step_word = census.format->step_word;
  }
  const std::vector<Launch> launches = find_launches(logs, verdict.format);
  if (!launches.empty()) verdict.attempts.clear();
  for (std::size_t index = 0; index < launches.size(); ++index) {
    const int number = static_cast<int>(index) + 1;
    const bool latest = index + 1 == launches.size();
    for (const Life& life : launches[index].lives) verdict.total_records += life.records;
    place(launches[index], number, verdict.format, judgement.placements);
    if (launches.size() - index > kEarlierAttemptsKept + 1) continue;

    const Dossier dossier(launches[index], census.format, parsers_and_rules.rules(census.format));
    Attempt attempt = judge_attempt(dossier, number, latest ? now : std::nullopt);
    // Without a start line or a good record, a step that went back may only be the next epoch's.
    const bool began_anew =
        attempt.last_finite || std::ranges::any_of(dossier.pieces, [](const Piece* piece) {
          return piece->segment->launched;
        });
    if (began_anew) attempt.repeat = find_repeat(attempt, verdict.attempts);
    for (const WorkerState& worker : attempt.workers) {
      if (!attempt.first.known() || is_before(worker.first, attempt.first))
        attempt.first = worker.first;
      if (!attempt.furthest.known() || is_before(attempt.furthest, worker.last))
        attempt.furthest = worker.last;
    }
    if (!latest) attempt.workers = {};
    verdict.attempts.push_back(std::move(attempt));
    if (!latest) continue;
    for (const Piece* piece : dossier.pieces) {
      judgement.last_progress =
          std::max(judgement.last_progress, piece->segment->pace.last_progress);
      judgement.last_fresh = std::max(judgement.last_fresh, piece->segment->pace.last_fresh);
    }
    if (census.format != nullptr) add_advice(dossier, verdict);
    if (const Life* life = leading_life(dossier, verdict.latest())) {
      verdict.loss_metric = life->back().last_good ? life->back().last_good->metric : "";
    }
    if (verdict.loss_metric.empty() && verdict.latest().onset)
      verdict.loss_metric = verdict.latest().onset->metric;
  }
  if (launches.empty() && now) verdict.latest().ending = Ending::kRunning;
  report_other_formats(census, parsers_and_rules.catalog(), verdict);
  return judgement;
}

}  // namespace nanwatch
