#include "render/page_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "render/chart_marks.h"
#include "render/failure/failure_words.h"
#include "render/rank_map.h"
#include "render/verdict_json.h"
#include "render/verdict_words.h"
#include "resume/advice_json.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostRanksInTitle = 4;
constexpr std::size_t kLowestRanksOverlaid = 8;

// [first, last] of each unbroken stretch.
Json ranges_of(const std::vector<Rank>& sorted) {
  std::vector<std::array<Rank, 2>> ranges;
  for (const Rank rank : sorted) {
    if (ranges.empty() || ranges.back()[1] + 1 < rank) ranges.push_back({rank, rank});
    ranges.back()[1] = rank;
  }
  return ranges;
}

Json map_json(const Attempt& attempt) {
  const auto& failure = attempt.failure;
  const bool crashed = failure && !is_cancellation(failure->kind) && !failure->in_later_launch;
  if (!attempt.onset && !attempt.origin && !crashed && attempt.ending != Ending::kStalled)
    return nullptr;
  const RankMap map = rank_map(attempt);
  Json json = {{"spread", name_of(attempt.spread.kind)},
               {"columns", Json::array()},
               {"rows", Json::array()}};
  for (const RankMap::Column& column : map.columns) {
    json["columns"].push_back(column.until ? Json() : position_json(column.from));
  }
  for (const RankMap::Row& row : map.rows) {
    Json cells = Json::array();
    for (const auto& cell : row.cells) cells.push_back({{"good", cell.good}, {"bad", cell.bad}});
    json["rows"].push_back({{"label", row.label},
                            {"named", row.named},
                            {"tag", row.tag},
                            {"fate", row.fate},
                            {"workers", row.workers},
                            {"ranges", ranges_of(row.ranks)},
                            {"cells", std::move(cells)}});
  }
  return json;
}

enum class CitedAs { kPrecursor, kOnset, kOther };
BOOST_DESCRIBE_ENUM(CitedAs, kPrecursor, kOnset, kOther)

// Each cited line once: what came before the onset, the onset, then the rest.
Json evidence_json(const Attempt& attempt) {
  using enum CitedAs;
  std::set<std::string> sources;
  std::map<std::tuple<CitedAs, std::string, std::int64_t>, Json> lines;
  const auto add = [&](const Citation& line, CitedAs kind, const std::string& why) {
    const std::string source = fmt::format("{}:{}", line.file, line.line);
    if (line.text.empty() || !sources.insert(source).second) return;
    lines[{kind, line.file, line.line}] = {
        {"source", source}, {"kind", name_of(kind)}, {"why", why}, {"text", line.text}};
  };
  if (attempt.onset) add(*attempt.onset, kOnset, "the onset");
  if (const auto& failure = attempt.failure) {
    add({.file = failure->file, .line = failure->line, .text = error_with_frames(*failure)},
        attempt.onset ? kOther : kOnset, "the first error");
  }
  for (const Finding& finding : attempt.findings) {
    if (finding.where)
      add(*finding.where, finding.precursor ? kPrecursor : kOther, finding.summary);
  }
  Json json = Json::array();
  for (auto& [order, line] : lines) json.push_back(std::move(line));
  return json;
}

// The one to chart when there are too many records to chart all ranks live.
std::optional<Rank> telling_rank(const Attempt& attempt) {
  if (!attempt.spread.origin_ranks.empty()) return attempt.spread.origin_ranks.front();
  if (attempt.onset && attempt.onset->rank) return attempt.onset->rank;
  const auto ranked =
      std::ranges::find_if(attempt.workers, [](const auto& one) { return one.rank.has_value(); });
  return ranked == attempt.workers.end() ? std::nullopt : ranked->rank;
}

Json attempt_json(const Verdict& verdict, const Attempt& attempt,
                  std::span<const ListedCheckpoint> checkpoints) {
  const std::string_view step_word = verdict.step_word;
  const auto& onset = attempt.onset;
  const auto& good = attempt.last_finite;
  // After a recovery from a message without a step, the last good record is the log's last.
  const bool good_precedes =
      onset && good && (onset->position.known() || attempt.status == Status::kDiverged);
  return {{"number", attempt.number},
          {"headline", headline_word(attempt)},
          {"summary", one_line_summary(attempt, step_word)},
          {"ending", name_of(attempt.ending)},
          {"start", start_text(verdict, attempt, checkpoints)},
          {"records", attempt.records},
          {"workers", attempt.workers.size()},
          {"telling_rank", json_or_null(telling_rank(attempt))},
          {"overlaid_ranks", ranges_of(overlaid_ranks(attempt))},
          {"onset", onset ? place_json(*onset, attempt) : Json()},
          {"last_finite", good_precedes ? place_json(*good, attempt) : Json()},
          {"marks", chart_marks_json(attempt, step_word, checkpoints)},
          {"map", map_json(attempt)},
          {"evidence", evidence_json(attempt)}};
}

Json checkpoint_json(const ListedCheckpoint& listed) {
  Json json = scanned_json(listed.scan.value_or(ResumeAdvice::ScannedCheckpoint{}));
  json.update({{"path", listed.path},
               {"status", listed.scan ? listed.scan->status : "not_scanned"},
               {"usable", listed.scan && listed.objection.empty()},
               {"reason", listed.objection.empty() ? Json() : Json(listed.objection)},
               {"epoch", json_or_null(listed.mark.epoch)},
               {"step", json_or_null(listed.mark.step)},
               {"state", name_of(listed.state)},
               {"presence", name_of(listed.presence)},
               {"attempt", listed.place.attempt > 0 ? Json(listed.place.attempt) : Json()}});
  return json;
}

// The summary without the values and the spread, which the facts under it give.
std::string title_of(const Verdict& verdict) {
  std::string title = one_line_summary(verdict.latest(), verdict.step_word);
  if (leads_with_failure(verdict.latest())) return failure_headline(verdict.latest());
  if (!verdict.latest().onset) return title;
  title = title.substr(0, title.find(": "));
  if (const auto& origin = verdict.latest().origin; origin && origin->position.step) {
    return fmt::format("{}; {}{}", title, spread_text(verdict.latest(), verdict.step_word),
                       origin->module.empty() ? "" : ", in " + origin->module);
  }
  const Spread& spread = verdict.latest().spread;
  if (headline_word(verdict.latest()) == "STALLED" || spread.origin_ranks.empty()) return title;
  const std::string origins = spread.origin_ranks.size() > kMostRanksInTitle
                                  ? counted(std::ssize(spread.origin_ranks), "rank")
                                  : ranks_text(spread.origin_ranks);
  if (spread.kind == SpreadKind::kStaggered) return title + ", first on " + origins;
  return spread.kind == SpreadKind::kIsolated ? title + ", only on " + origins : title;
}

}  // namespace

std::vector<Rank> overlaid_ranks(const Attempt& attempt) {
  const std::optional<Rank> telling = telling_rank(attempt);
  std::vector<Rank> ranks;
  for (const WorkerState& worker : attempt.workers) {
    if (worker.rank) ranks.push_back(*worker.rank);
  }
  std::ranges::sort(ranks);
  ranks.resize(std::min(ranks.size(), kLowestRanksOverlaid));
  if (telling && !ranks.empty() && telling > ranks.back()) ranks.push_back(*telling);
  if (ranks.size() < 2) ranks.clear();
  return ranks;
}

Json page_view(const Verdict& verdict, std::span<const ListedCheckpoint> checkpoints) {
  Json view = {{"run", verdict.run},
               {"title", title_of(verdict)},
               {"description", run_description(verdict)},
               {"step_word", verdict.step_word},
               {"remarks", verdict.remarks},
               {"next_step", verdict.next_step},
               {"unrecognised", verdict.recognised() ? "" : verdict.unrecognised_example},
               {"resume_from", json_or_null(verdict.resume.resume_from)},
               {"checkpoints", Json::array()},
               {"facts", Json::array()},
               {"attempts", Json::array()}};
  for (const Fact& fact : facts_of(verdict)) {
    view["facts"].push_back({{"label", fact.label}, {"text", fact.text}, {"source", fact.source}});
  }
  for (const Attempt& attempt : verdict.attempts)
    view["attempts"].push_back(attempt_json(verdict, attempt, checkpoints));
  if (const Json start = view["attempts"].back()["start"];
      !start.get_ref<const std::string&>().empty()) {
    const std::string label = fmt::format("attempt {}", verdict.latest().number);
    view["facts"].push_back({{"label", label}, {"text", start}, {"source", ""}});
  }
  for (const ListedCheckpoint& listed : checkpoints) {
    if (listed.presence != ListedCheckpoint::Presence::kOnlyInLog)
      view["checkpoints"].push_back(checkpoint_json(listed));
  }
  return view;
}

}  // namespace nanwatch
