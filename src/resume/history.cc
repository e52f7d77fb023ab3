#include "resume/history.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "util/error.h"

namespace nanwatch {
namespace {

RunHistory::Attempt summary_of(const Attempt& attempt) {
  RunHistory::Attempt summary{.diverged = attempt.status == Status::kDiverged,
                              .furthest = attempt.furthest,
                              .saves = attempt.saves};
  if (summary.diverged) {
    summary.safe = attempt.safe_until;
    if (attempt.onset) summary.onset = attempt.onset->position;
  } else {
    summary.safe = summary.furthest;
  }
  if (summary.safe && !summary.safe->known()) summary.safe.reset();
  return summary;
}

void add_new(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// A trainer writes paths from where it was started, which is seldom far above its log. The current
// folder comes last: it may hold another run with the same names.
std::vector<std::string> bases_of(const Verdict& verdict) {
  constexpr int kLevels = 4;
  std::vector<std::string> bases;
  if (!verdict.latest().working_directory.empty())
    bases.push_back(verdict.latest().working_directory);
  for (const Citation* cited :
       {verdict.latest().onset ? &*verdict.latest().onset : static_cast<Citation*>(nullptr),
        verdict.latest().last_finite ? &*verdict.latest().last_finite : nullptr}) {
    if (cited == nullptr) continue;
    std::filesystem::path folder = std::filesystem::path(cited->file).parent_path();
    for (int level = 0; level < kLevels; ++level) {
      add_new(bases, folder);
      folder = (folder / "../").lexically_normal().parent_path();
    }
  }
  add_new(bases, "");
  return bases;
}

}  // namespace

RunHistory history_of(const Verdict& verdict, std::vector<std::string> paths) {
  RunHistory history{.run = verdict.run,
                     .step_word = verdict.step_word,
                     .paths = std::move(paths),
                     .bases = bases_of(verdict)};
  for (const Attempt& attempt : verdict.attempts) {
    if (attempt.status == Status::kUnknown) continue;
    history.attempts.push_back(summary_of(attempt));
    for (const std::string& folder : attempt.checkpoint_folders) add_new(history.folders, folder);
  }
  return history;
}

std::string encode(const RunHistory& history) {
  Json attempts = Json::array();
  for (const RunHistory::Attempt& attempt : history.attempts) {
    Json saves = Json::array();
    for (const SaveLine& save : attempt.saves) {
      saves.push_back({save.path, position_json(save.named), position_json(save.after),
                       position_json(save.before)});
    }
    attempts.push_back({{"diverged", attempt.diverged},
                        {"safe", position_json(attempt.safe.value_or(Position{}))},
                        {"onset", position_json(attempt.onset)},
                        {"furthest", position_json(attempt.furthest)},
                        {"saves", std::move(saves)}});
  }
  const Json kept =
      history.kept ? Json::array({history.kept->path, history.kept->original}) : Json();
  const Json read_at = history.read_at ? Json(history.read_at->time_since_epoch().count()) : Json();
  std::string bytes;
  Json::to_cbor({{"run", history.run},
                 {"step_word", history.step_word},
                 {"paths", history.paths},
                 {"bases", history.bases},
                 {"folders", history.folders},
                 {"kept", kept},
                 {"read_at", read_at},
                 {"attempts", std::move(attempts)}},
                bytes);
  return bytes;
}

RunHistory decode_history(const std::string& bytes) try {
  const Json json = Json::from_cbor(bytes);
  RunHistory history{json.at("run"), json.at("step_word"), json.at("paths"), json.at("bases"),
                     json.at("folders")};
  if (const Json& kept = json.at("kept"); !kept.is_null()) {
    history.kept = RunHistory::Copy{kept.at(0), kept.at(1)};
  }
  if (const Json& read_at = json.at("read_at"); !read_at.is_null()) {
    history.read_at = WallTime(Duration(read_at.get<std::int64_t>()));
  }
  for (const Json& given : json.at("attempts")) {
    RunHistory::Attempt attempt{.diverged = given.at("diverged"),
                                .onset = position_from(given.at("onset")),
                                .furthest = position_from(given.at("furthest"))};
    if (const Position safe = position_from(given.at("safe")); safe.known()) attempt.safe = safe;
    for (const Json& save : given.at("saves")) {
      attempt.saves.push_back({save.at(0), position_from(save.at(1)), position_from(save.at(2)),
                               position_from(save.at(3))});
    }
    history.attempts.push_back(std::move(attempt));
  }
  return history;
} catch (const Json::exception&) {
  throw Error("the daemon's request did not arrive on standard input; a launcher must pass it on");
}

}  // namespace nanwatch
