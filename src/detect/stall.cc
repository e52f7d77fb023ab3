#include "detect/stall.h"

#include <fmt/core.h>

#include <cmath>

#include "model/phrases.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::int64_t kRecordsForAPace = 3;

Duration allowance(const Segment& segment, const Rule& rule) {
  const Pace& pace = segment.pace;
  const bool unknown =
      pace.busy || (segment.has_records() && segment.footprint.count < kRecordsForAPace);
  // The longest gap so far covers validation and saves that no line announces.
  return Duration(
      std::llround(std::max({rule.quiet_seconds * 1000, unknown ? rule.busy_seconds * 1000 : 0,
                             rule.factor * pace.usual_gap_ms, 2 * pace.longest_gap_ms})));
}

void mark_stalled(const Rule& rule, std::string summary, std::optional<Citation> where,
                  Attempt& attempt) {
  if (!attempt.suspect_ranks.empty()) summary += "; suspect " + ranks_text(attempt.suspect_ranks);
  attempt.ending = Ending::kStalled;
  attempt.findings.push_back({.rule = rule.name,
                              .severity = rule.severity,
                              .summary = std::move(summary),
                              .where = std::move(where),
                              .alerts = rule.alert});
}

}  // namespace

void find_stall(const Dossier& dossier, WallTime now, Attempt& attempt) {
  const Rule& rule = dossier.rules[RuleId::kStall];
  if (!rule.enabled || dossier.workers.empty()) return;
  std::optional<WallTime> heard;
  Duration allowed{};
  const Dossier::Worker* leader = &dossier.workers.front();
  for (const Dossier::Worker& worker : dossier.workers) {
    allowed = std::max(allowed, allowance(worker.life->back(), rule));
    if (leader->last() < worker.last()) leader = &worker;
  }
  for (const Piece* piece : dossier.pieces)
    heard = std::max(heard, piece->segment->pace.last_progress);
  // A rank that prints no records can still announce a save.
  for (const Piece& piece : dossier.launch.bystanders) {
    const auto& saves = piece.segment->saves;
    if (!saves.empty() && saves.back().after == leader->last())
      allowed = std::max(allowed, allowance(*piece.segment, rule));
  }
  for (const Piece& piece : dossier.launch.starting) {
    heard = std::max(heard, piece.segment->pace.last_progress);
    allowed = std::max(allowed, allowance(*piece.segment, rule));
  }
  if (!heard) return;

  const bool all_quiet = now - *heard > allowed;
  std::vector<Rank> behind;
  Duration longest{};
  const Piece* laggard = nullptr;
  for (std::size_t index = 0; index < attempt.workers.size(); ++index) {
    const WorkerState& worker = attempt.workers[index];
    const Life& life = *dossier.workers[index].life;
    if (!(worker.last < leader->last()) || !worker.last_progress) continue;
    // Some trainers let every rank print a few lines, and then only one.
    const bool left_behind = life.back().footprint.count >= kRecordsForAPace &&
                             dossier.launch.starting.empty() &&
                             *heard - *worker.last_progress > allowance(life.back(), rule);
    if (!all_quiet && !left_behind) continue;
    if (worker.rank) behind.push_back(*worker.rank);
    longest = std::max(longest, now - *worker.last_progress);
    if (laggard == nullptr) laggard = &life.pieces.back();
  }
  if (!all_quiet && laggard == nullptr) return;
  if (behind.size() * 2 <= attempt.workers.size()) attempt.suspect_ranks = std::move(behind);

  const Piece& quiet = all_quiet ? leader->life->pieces.back() : *laggard;
  const Duration usual(std::llround(quiet.segment->pace.usual_gap_ms));
  mark_stalled(rule,
               fmt::format("stalled: {} for {} after {}{}",
                           all_quiet ? "no progress" : "a worker has been quiet",
                           duration_text(all_quiet ? now - *heard : longest),
                           position_text(quiet.segment->last.position, dossier.step_word()),
                           usual < std::chrono::seconds(1)
                               ? ""
                               : ", where records came every " + duration_text(usual)),
               quiet.cite(quiet.segment->last), attempt);
}

}  // namespace nanwatch
