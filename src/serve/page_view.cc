#include "serve/page_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "model/verdict_json.h"
#include "model/verdict_words.h"
#include "serve/rank_map.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostTensors = 5;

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

Json marks_json(const Attempt& attempt, const ResumeAdvice& scan) {
  Json marks = Json::array();
  const auto add = [&](std::string_view kind, const Position& at, const std::string& text) {
    if (at.known()) marks.push_back({{"kind", kind}, {"at", position_json(at)}, {"text", text}});
  };
  std::map<std::string_view, const SaveLine*> last_save;  // The one that the scan saw.
  for (const SaveLine& save : attempt.saves) last_save[save.path] = &save;
  for (const SaveLine& save : attempt.saves) {
    add(last_save[save.path] == &save ? save_kind(save, scan) : "checkpoint",
        save.after.known() ? save.after : save.before,
        "saved " + (save.path.empty() ? "a checkpoint" : save.path));
  }
  for (const Finding& finding : attempt.findings) {
    if (!finding.precursor) continue;
    const bool placed = finding.where && finding.where->position.known();
    add("precursor", placed ? finding.where->position : finding.after, finding.summary);
  }
  return marks;
}

// Each cited line once, in the order of the logs.
Json evidence_json(const Attempt& attempt) {
  std::map<std::pair<std::string, std::int64_t>, Json> lines;
  const auto add = [&](const Citation& line, std::string_view kind, const std::string& why) {
    if (line.text.empty()) return;
    lines.try_emplace({line.file, line.line},
                      Json{{"source", fmt::format("{}:{}", line.file, line.line)},
                           {"kind", kind},
                           {"why", why},
                           {"text", line.text}});
  };
  if (attempt.onset) add(*attempt.onset, "onset", "the onset");
  for (const Finding& finding : attempt.findings) {
    if (!finding.where) continue;
    add(*finding.where, finding.precursor ? "precursor" : "other", finding.summary);
  }
  Json json = Json::array();
  for (auto& [source, line] : lines) json.push_back(std::move(line));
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
  return {{"number", attempt.number},
          {"headline", headline_word(attempt)},
          {"summary", one_line_summary(attempt, step_word)},
          {"ending", name_of(attempt.ending)},
          {"records", attempt.records},
          {"workers", attempt.workers.size()},
          {"telling_rank", json_or_null(telling_rank(attempt))},
          {"onset", onset ? known_position(onset->position) : Json()},
          {"last_finite", onset && good ? known_position(good->position) : Json()},
          {"marks", marks_json(attempt, scan)},
          {"map", map_json(attempt)},
          {"evidence", evidence_json(attempt)}};
}

Json checkpoint_json(Json checkpoint) {
  std::vector<Json> tensors;
  for (auto& [name, tensor] : checkpoint["tensors"].items()) {
    tensor["name"] = name;
    if (tensor["nan"] > 0 || tensor["inf"] > 0) tensors.push_back(std::move(tensor));
  }
  std::ranges::sort(tensors, std::greater{}, [](const Json& tensor) {
    return std::pair(tensor["nan"].get<std::int64_t>(), tensor["inf"].get<std::int64_t>());
  });
  checkpoint["bad_tensors"] = tensors.size();
  tensors.resize(std::min(tensors.size(), kMostTensors));
  checkpoint["tensors"] = tensors;
  return checkpoint;
}

}  // namespace

Json page_view(const Verdict& verdict) {
  Json view = {
      {"run", verdict.run},
      {"description", run_description(verdict)},
      {"step_word", verdict.step_word},
      {"remarks", verdict.remarks},
      {"next_step", verdict.next_step},
      {"unrecognised", verdict.status == Status::kUnknown ? verdict.unrecognised_example : ""},
      {"facts", Json::array()},
      {"attempts", Json::array()}};
  for (const Fact& fact : facts_of(verdict)) {
    view["facts"].push_back({{"label", fact.label}, {"text", fact.text}, {"source", fact.source}});
  }
  for (const Attempt& earlier : verdict.earlier_attempts) {
    view["attempts"].push_back(attempt_json(earlier, verdict.step_word, {}));
  }
  view["attempts"].push_back(attempt_json(verdict, verdict.step_word, verdict.resume));

  Json scan = Json::object();
  add_resume_json(verdict.resume, scan);
  view["resume_from"] = scan["resume_from"];
  view["checkpoints"] = Json::array();
  for (Json& checkpoint : scan["checkpoints"]) {
    view["checkpoints"].push_back(checkpoint_json(std::move(checkpoint)));
  }
  return view;
}

}  // namespace nanwatch
