#include "resume/advice_json.h"

#include <nlohmann/json.hpp>

namespace nanwatch {
namespace {

template <typename T>
std::optional<T> optional_from(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

Json window_checkpoint_json(const std::optional<ResumeAdvice::WindowCheckpoint>& checkpoint) {
  if (!checkpoint) return nullptr;
  Json json = position_json(checkpoint->position);
  json["path"] = checkpoint->path;
  return json;
}

std::optional<ResumeAdvice::WindowCheckpoint> window_checkpoint_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return ResumeAdvice::WindowCheckpoint{json.at("path"), position_from(json)};
}

}  // namespace

Json scanned_json(const ResumeAdvice::ScannedCheckpoint& checkpoint) {
  const bool usable = checkpoint.objection.empty();
  Json worst = Json::array();
  for (const auto& [name, nan, inf, values] : checkpoint.worst_tensors) {
    worst.push_back({{"name", name}, {"nan", nan}, {"inf", inf}, {"values", values}});
  }
  return {{"path", checkpoint.path},
          {"status", checkpoint.status},
          {"usable", usable},
          {"reason", usable ? Json() : Json(checkpoint.objection)},
          {"epoch", json_or_null(checkpoint.epoch)},
          {"step", json_or_null(checkpoint.step)},
          {"written_ms", json_or_null(checkpoint.written_ms)},
          {"damaged_tensors", checkpoint.damaged_tensors},
          {"worst_tensors", std::move(worst)}};
}

ResumeAdvice::ScannedCheckpoint scanned_from(const Json& json) {
  ResumeAdvice::ScannedCheckpoint checkpoint{
      .path = json.at("path"),
      .status = json.at("status"),
      .objection = optional_from<std::string>(json.at("reason")).value_or(""),
      .epoch = optional_from<std::int64_t>(json.at("epoch")),
      .step = optional_from<std::int64_t>(json.at("step")),
      .damaged_tensors = json.at("damaged_tensors"),
      .written_ms = optional_from<std::int64_t>(json.value("written_ms", Json()))};
  for (const Json& tensor : json.at("worst_tensors")) {
    checkpoint.worst_tensors.push_back(
        {tensor.at("name"), tensor.at("nan"), tensor.at("inf"), tensor.at("values")});
  }
  return checkpoint;
}

void add_resume_json(const ResumeAdvice& advice, Json& verdict) {
  Json checkpoints = Json::array();
  for (const auto& checkpoint : advice.checkpoints) checkpoints.push_back(scanned_json(checkpoint));
  verdict["checkpoints"] = std::move(checkpoints);
  verdict["resume_from"] = json_or_null(advice.resume_from);
  const bool done = advice.state == ResumeAdvice::State::kDone;
  verdict["scan"] = {{"state", name_of(advice.state)},
                     {"found", done ? Json(advice.found) : Json()},
                     {"last_sound", window_checkpoint_json(advice.last_sound)},
                     {"first_damaged", window_checkpoint_json(advice.first_damaged)},
                     {"kept_from", json_or_null(advice.kept_from)},
                     {"problem", advice.problem.empty() ? Json() : Json(advice.problem)}};
  if (const auto onset = verdict.find("onset"); onset != verdict.end() && onset->is_object()) {
    (*onset)["at_or_before"] = window_checkpoint_json(advice.first_damaged);
  }
}

ResumeAdvice resume_advice_from(const Json& verdict) {
  const Json& scan = verdict.at("scan");
  const auto state = enum_named<ResumeAdvice::State>(scan.at("state").get<std::string>());
  ResumeAdvice advice{.state = state.value_or(ResumeAdvice::State::kNotScanned),
                      .resume_from = optional_from<std::string>(verdict.at("resume_from")),
                      .found = optional_from<int>(scan.at("found")).value_or(0),
                      .last_sound = window_checkpoint_from(scan.at("last_sound")),
                      .first_damaged = window_checkpoint_from(scan.at("first_damaged")),
                      .kept_from = optional_from<std::string>(scan.at("kept_from")),
                      .problem = optional_from<std::string>(scan.at("problem")).value_or("")};
  for (const Json& checkpoint : verdict.at("checkpoints")) {
    advice.checkpoints.push_back(scanned_from(checkpoint));
    ++advice.scanned;
    if (!advice.checkpoints.back().objection.empty()) ++advice.unusable;
  }
  return advice;
}

}  // namespace nanwatch
