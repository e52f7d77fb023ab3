#include "render/verdict_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/phrases.h"
#include "render/origin/origin_answer.h"
#include "resume/advice_json.h"

namespace nanwatch {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json citation_json(const std::optional<Citation>& given) {
  const Citation citation = given.value_or(Citation{});
  Json json = position_json(citation.position);
  json["metric"] = text_or_null(citation.metric);
  json["value"] = json_number(citation.value);
  json["rank"] = json_or_null(citation.rank);
  json["file"] = text_or_null(citation.file);
  json["line"] = citation.line > 0 ? Json(citation.line) : Json();
  json["time"] = citation.time ? Json(time_text(*citation.time)) : Json();
  return json;
}

Json onset_json(const Onset& onset) {
  Json json = position_json(onset.position);
  json["estimated_step"] = json_or_null(onset.estimated_step);
  json["evidence"] = name_of(onset.evidence);
  json.update(citation_json(onset));
  json["host"] = text_or_null(onset.host);
  json["step_from_progress_bar"] = onset.step_from_progress_bar;
  json["text"] = onset.text;
  return json;
}

Json finding_json(const Finding& finding) {
  Json json = {{"rule", finding.rule},
               {"severity", name_of(finding.severity)},
               {"summary", finding.summary},
               {"text", finding.where ? text_or_null(finding.where->text) : Json()},
               {"count", finding.count},
               {"precursor", finding.precursor},
               {"tensor", text_or_null(finding.tensor)},
               {"path", text_or_null(finding.path)},
               {"after", finding.after.known() ? position_json(finding.after) : Json()}};
  json.update(citation_json(finding.where));
  return json;
}

Json failure_json(const Failure& failure) {
  const auto& again = failure.again;
  return {{"kind", name_of(failure.kind)},
          {"ranks", failure.ranks},
          {"hosts", failure.hosts},
          {"worker", text_or_null(failure.worker)},
          {"summary", failure_text(failure)},
          {"error", failure.error},
          {"file", failure.file},
          {"line", failure.line},
          {"time", failure.time ? Json(time_text(*failure.time)) : Json()},
          {"traceback", failure.traceback},
          {"after", failure.after.known() ? position_json(failure.after) : Json()},
          {"cascade",
           {{"ranks", failure.cascade.ranks}, {"summary", text_or_null(failure.cascade.summary)}}},
          {"confirmed", failure.confirmed},
          {"cure", name_of(failure.cure)},
          {"exit_status", json_or_null(failure.exit_status)},
          {"in_later_launch", failure.in_later_launch},
          {"again", again ? Json{{"run", text_or_null(again->run)},
                                 {"attempt", again->attempt},
                                 {"same_host", text_or_null(again->host)},
                                 {"same_error", again->same_error}}
                          : Json()}};
}

Json since_onset_json(const Attempt& attempt) {
  if (!attempt.since_onset) return nullptr;
  const double seconds = std::chrono::duration<double>(*attempt.since_onset).count();
  return {
      {"seconds", seconds},
      {"gpu_hours",
       attempt.world_size ? Json(std::round(seconds * *attempt.world_size / 36) / 100) : Json()}};
}

void add_attempt(const Attempt& attempt, Json& json) {
  json["world_size"] = json_or_null(attempt.world_size);
  json["status"] = status_json(attempt);
  json["confirmed"] = attempt.confirmed;
  json["ending"] = name_of(attempt.ending);
  json["suspect_ranks"] = attempt.suspect_ranks;
  json["failure"] = attempt.failure ? failure_json(*attempt.failure) : Json();
  json["onset"] = attempt.onset ? onset_json(*attempt.onset) : Json();
  json["last_finite"] = attempt.last_finite ? citation_json(attempt.last_finite) : Json();
  json["spread"] = {{"kind", name_of(attempt.spread.kind)},
                    {"origin_ranks", attempt.spread.origin_ranks},
                    {"affected_ranks", attempt.spread.affected_ranks},
                    {"origin_workers", attempt.spread.origin_workers}};
  add_origin_json(attempt, json);
  json["log_interval"] = json_or_null(attempt.log_interval);
  json["since_onset"] = since_onset_json(attempt);
  json["repeats"] = attempt.repeat ? Json{{"attempt", attempt.repeat->attempt},
                                          {"same_step", attempt.repeat->same_step},
                                          {"same_host", attempt.repeat->same_host}}
                                   : Json();
  json["findings"] = Json::array();
  for (const Finding& finding : attempt.findings) json["findings"].push_back(finding_json(finding));
}

Json input_json(const InputCounts& input) {
  return {{"files", input.files},
          {"lines", input.lines},
          {"unrecognised_lines", input.unrecognised_lines},
          {"cut_lines", input.cut_lines},
          {"over_limit_lines", input.over_limit_lines},
          {"nul_bytes", input.nul_bytes},
          {"truncations", input.truncations},
          {"unreadable_files", input.unreadable_files}};
}

}  // namespace

Json status_json(const Attempt& attempt) {
  return attempt.status == Status::kUnknown && !attempt.failure ? Json()
                                                                : Json(name_of(attempt.status));
}

Json verdict_json(const Verdict& verdict) {
  Json json = {{"schema", 1},
               {"run", verdict.run},
               {"format", text_or_null(verdict.format)},
               {"records", verdict.total_records},
               {"attempts", verdict.latest().number}};
  add_attempt(verdict.latest(), json);
  json["remarks"] = verdict.remarks;
  json["next_step"] = text_or_null(verdict.next_step);
  json["earlier_attempts"] = Json::array();
  for (const Attempt& attempt : verdict.earlier()) {
    Json earlier = {{"attempt", attempt.number}, {"records", attempt.records}};
    add_attempt(attempt, earlier);
    json["earlier_attempts"].push_back(std::move(earlier));
  }
  add_resume_json(verdict.resume, json);
  json["input"] = input_json(verdict.input);
  return json;
}

std::string verdict_json_text(const Verdict& verdict, int indent) {
  return json_text(verdict_json(verdict), indent);
}

}  // namespace nanwatch
