#include "render/page_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "checkpoint/discover/naming.h"
#include "render/rank_map.h"
#include "render/verdict_json.h"
#include "render/verdict_words.h"
#include "resume/advice_json.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostRanksInTitle = 4;

Json known_position(const Position& position) {
  return position.known() ? position_json(position) : Json();
}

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
  if (!attempt.onset && attempt.ending != Ending::kStalled) return nullptr;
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
                            {"workers", row.workers},
                            {"ranges", ranges_of(row.ranks)},
                            {"cells", std::move(cells)}});
  }
  return json;
}

// A save line may give a relative path, or leave out the extension.
std::string save_kind(const SaveLine& save, const ResumeAdvice& scan) {
  const std::filesystem::path name = std::filesystem::path(save.path).filename();
  const auto same = [&](const ResumeAdvice::Scanned& checkpoint) {
    const std::filesystem::path path = checkpoint.path;
    return path.filename() == name || path.stem() == name;
  };
  const auto scanned = std::ranges::find_if(scan.checkpoints, same);
  if (std::ranges::count_if(scan.checkpoints, same) != 1) return "checkpoint";
  return scanned->objection.empty() ? "checkpoint usable" : "checkpoint unusable";
}

// The step in a checkpoint's name may be of another count than the log's, so it is believed only
// where it lies between the records around the save line.
std::optional<Position> exact_place(const SaveLine& save, const Attempt& attempt) {
  const std::optional<std::int64_t> step =
      save.named.step ? save.named.step
                      : spelled_mark(std::filesystem::path(save.path).filename().string()).step;
  if (!step || !save.after.step || *step < *save.after.step) return std::nullopt;
  const bool bounded = save.before.step && save.before.epoch == save.after.epoch;
  const std::int64_t reach =
      bounded ? *save.before.step - *save.after.step : attempt.log_interval.value_or(0);
  if (*step - *save.after.step > reach) return std::nullopt;
  return Position{save.after.epoch, step};
}

Json marks_json(const Attempt& attempt, std::string_view step_word, const ResumeAdvice& scan) {
  Json marks = Json::array();
  const auto add = [&](std::string_view kind, std::string_view near, const Position& at,
                       const std::string& text) {
    if (!at.known()) return;
    marks.push_back({{"kind", kind},
                     {"at", position_json(at)},
                     {"text", fmt::format("{}{}: {}", near, position_text(at, step_word), text)}});
  };
  std::map<std::string_view, const SaveLine*> last_save;  // The one that the scan saw.
  for (const SaveLine& save : attempt.saves) last_save[save.path] = &save;
  for (const SaveLine& save : attempt.saves) {
    const std::string kind = last_save[save.path] == &save ? save_kind(save, scan) : "checkpoint";
    const std::string text = "saved " + (save.path.empty() ? "a checkpoint" : save.path);
    if (const auto exact = exact_place(save, attempt)) {
      add(kind, "", *exact, text);
    } else if (save.after.known()) {
      add(kind, "after ", save.after, text);
    } else {
      add(kind, "before ", save.before, text);
    }
  }
  for (const Finding& finding : attempt.findings) {
    if (!finding.precursor) continue;
    if (finding.where && finding.where->position.known()) {
      add("precursor", "", finding.where->position, finding.summary);
    } else {
      add("precursor", "after ", finding.after, finding.summary);
    }
  }
  return marks;
}

// Each cited line once: what came before the onset, the onset, then the rest.
Json evidence_json(const Attempt& attempt) {
  enum Kind { kPrecursor, kOnset, kOther };
  constexpr std::array kNames = {"precursor", "onset", "other"};
  std::set<std::string> sources;
  std::map<std::tuple<Kind, std::string, std::int64_t>, Json> lines;
  const auto add = [&](const Citation& line, Kind kind, const std::string& why) {
    const std::string source = fmt::format("{}:{}", line.file, line.line);
    if (line.text.empty() || !sources.insert(source).second) return;
    lines[{kind, line.file, line.line}] = {
        {"source", source}, {"kind", kNames.at(kind)}, {"why", why}, {"text", line.text}};
  };
  if (attempt.onset) add(*attempt.onset, kOnset, "the onset");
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

Json attempt_json(const Attempt& attempt, std::string_view step_word, const ResumeAdvice& scan) {
  const auto& onset = attempt.onset;
  const auto& good = attempt.last_finite;
  // After a recovery from a message without a step, the last good record is the log's last.
  const bool good_precedes =
      onset && good && (onset->position.known() || attempt.status == Status::kDiverged);
  return {{"number", attempt.number},
          {"headline", headline_word(attempt)},
          {"summary", one_line_summary(attempt, step_word)},
          {"ending", name_of(attempt.ending)},
          {"records", attempt.records},
          {"workers", attempt.workers.size()},
          {"telling_rank", json_or_null(telling_rank(attempt))},
          {"onset", onset ? known_position(onset->position) : Json()},
          {"last_finite", good_precedes ? known_position(good->position) : Json()},
          {"marks", marks_json(attempt, step_word, scan)},
          {"map", map_json(attempt)},
          {"evidence", evidence_json(attempt)}};
}

// The summary without the values and the spread, which the facts under it give.
std::string title_of(const Verdict& verdict) {
  std::string title = one_line_summary(verdict.latest(), verdict.step_word);
  if (!verdict.latest().onset) return title;
  title = title.substr(0, title.find(": "));
  const Spread& spread = verdict.latest().spread;
  if (headline_word(verdict.latest()) == "STALLED" || spread.origin_ranks.empty()) return title;
  const std::string origins = spread.origin_ranks.size() > kMostRanksInTitle
                                  ? counted(std::ssize(spread.origin_ranks), "rank")
                                  : ranks_text(spread.origin_ranks);
  if (spread.kind == SpreadKind::kStaggered) return title + ", first on " + origins;
  return spread.kind == SpreadKind::kIsolated ? title + ", only on " + origins : title;
}

}  // namespace

Json page_view(const Verdict& verdict) {
  Json view = {{"run", verdict.run},
               {"title", title_of(verdict)},
               {"description", run_description(verdict)},
               {"step_word", verdict.step_word},
               {"remarks", verdict.remarks},
               {"next_step", verdict.next_step},
               {"unrecognised",
                verdict.latest().status == Status::kUnknown ? verdict.unrecognised_example : ""},
               {"facts", Json::array()},
               {"attempts", Json::array()}};
  for (const Fact& fact : facts_of(verdict)) {
    view["facts"].push_back({{"label", fact.label}, {"text", fact.text}, {"source", fact.source}});
  }
  for (const Attempt& earlier : verdict.earlier()) {
    view["attempts"].push_back(attempt_json(earlier, verdict.step_word, {}));
  }
  view["attempts"].push_back(attempt_json(verdict.latest(), verdict.step_word, verdict.resume));

  Json scan = Json::object();
  add_resume_json(verdict.resume, scan);
  view["resume_from"] = scan["resume_from"];
  view["checkpoints"] = std::move(scan["checkpoints"]);
  return view;
}

}  // namespace nanwatch
