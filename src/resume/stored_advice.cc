#include "resume/stored_advice.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include "resume/advice_json.h"

namespace nanwatch {

std::string question_of(const Verdict& verdict) {
  return fmt::format("attempt {}, sound until {}", verdict.latest().number,
                     position_text(verdict.latest().safe_until.value_or(Position{}), "step"));
}

std::string advice_entry(const std::string& question, const ResumeAdvice& advice) {
  Json json = {{"question", question}};
  add_resume_json(advice, json);
  return json_text(json);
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
