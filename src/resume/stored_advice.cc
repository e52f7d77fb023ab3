#include "resume/stored_advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "resume/advice_json.h"

namespace nanwatch {

std::string question_of(const Verdict& verdict) {
  const Attempt& attempt = verdict.latest();
  const auto& update = attempt.safe_global_step;
  return fmt::format("attempt {}, sound until {}{}", attempt.number,
                     position_text(attempt.safe_until.value_or(Position{}), "step"),
                     update ? fmt::format(" or update {}", *update) : "");
}

std::string advice_entry(const std::string& question, const ResumeAdvice& advice,
                         const std::string& before) {
  constexpr std::size_t kEarlierScansKept = 32;
  Json earlier = Json::array();
  for (const ResumeAdvice::ScannedCheckpoint& scan : stored_scans(before)) {
    const auto again = [&](const auto& latest) { return latest.is_of_same_save(scan); };
    if (earlier.size() < kEarlierScansKept && std::ranges::none_of(advice.checkpoints, again))
      earlier.push_back(scanned_json(scan));
  }
  Json json = {{"question", question}, {"earlier_scans", std::move(earlier)}};
  add_resume_json(advice, json);
  return json_text(json);
}

std::vector<ResumeAdvice::ScannedCheckpoint> stored_scans(const std::string& entry) try {
  const Json json = Json::parse(entry);
  std::vector<ResumeAdvice::ScannedCheckpoint> scans = resume_advice_from(json).checkpoints;
  for (const Json& scan : json.value("earlier_scans", Json::array()))
    scans.push_back(scanned_from(scan));
  std::erase_if(scans, [](const auto& scan) { return !scan.written_ms; });
  return scans;
} catch (const Json::exception&) {
  return {};
}

std::optional<ResumeAdvice> stored_advice(const Verdict& verdict, const std::string& entry) try {
  const Json json = Json::parse(entry);
  if (!needs_resuming(verdict.latest()) || json.at("question") != question_of(verdict)) return {};
  return resume_advice_from(json);
} catch (const Json::exception&) {
  return std::nullopt;
}

std::optional<RunHistory::Copy> stored_copy(const std::string& entry) try {
  const ResumeAdvice advice = resume_advice_from(Json::parse(entry));
  if (!advice.resume_from || !advice.kept_from) return std::nullopt;
  return RunHistory::Copy{*advice.resume_from, *advice.kept_from};
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace nanwatch
