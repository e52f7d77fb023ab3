#include "render/origin/origin_answer.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kSamplesShown = 16;
constexpr std::size_t kGroupsShown = 4;
constexpr std::size_t kFramesShown = 3;

std::string line_of(const std::string& file, std::int64_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string when_text(const Origin& origin, std::string_view step_word) {
  return origin.position.step ? position_text(origin.position, step_word)
                              : fmt::format("update {} of the launch", origin.update);
}

std::string who_text(const Origin& origin) {
  if (!origin.rank) return origin.ranks.empty() ? "rank unknown" : "all ranks at once";
  if (origin.ranks.size() > 1) return ranks_text(origin.ranks) + " at once";
  return fmt::format("rank {}{}", *origin.rank, origin.host.empty() ? "" : " on " + origin.host);
}

std::string batch_text(const Origin& origin) {
  const std::span<const std::int64_t> samples = origin.samples;
  const auto shown = samples.first(std::min(samples.size(), kSamplesShown));
  std::string text = shown.empty() ? "" : fmt::format("samples {}", fmt::join(shown, ", "));
  if (shown.size() < samples.size())
    text += fmt::format(" and {} more", samples.size() - shown.size());
  if (origin.batch_file.empty()) return text;
  return fmt::format("{}{}saved to {}", text, text.empty() ? "" : "    ", origin.batch_file);
}

// Innermost first, with files by their last name.
std::string stack_text(const StackGroup& group) {
  if (group.frames.empty())
    return "gave no stack: busy, frozen, or in code that holds Python's lock";
  std::vector<std::string_view> frames;
  for (auto frame = group.frames.rbegin();
       frame != group.frames.rend() && frames.size() < kFramesShown; ++frame) {
    frames.push_back(std::string_view(*frame).substr(frame->rfind('/') + 1));
  }
  return fmt::format("at {}", fmt::join(frames, ", from "));
}

void add_stack_facts(const Attempt& attempt, std::vector<Fact>& facts) {
  const std::size_t shown = std::min(attempt.stacks.size(), kGroupsShown);
  for (const StackGroup& group : std::span(attempt.stacks).first(shown)) {
    facts.push_back({group.waiting ? "waiting" : "stuck",
                     ranks_text(group.ranks) + " " + stack_text(group),
                     line_of(group.file, group.line)});
  }
  if (shown < attempt.stacks.size()) {
    const auto rest = static_cast<std::int64_t>(attempt.stacks.size() - shown);
    facts.push_back({"stuck", counted(rest, "other place") + ", which --json lists"});
  }
}

Json json_unless_empty(const auto& value) { return value.empty() ? Json() : Json(value); }

Json origin_json(const Origin& origin) {
  Json json = position_json(origin.position);
  json["update"] = origin.update;
  json["rank"] = json_or_null(origin.rank);
  json["ranks"] = origin.ranks;
  json["host"] = json_unless_empty(origin.host);
  json["phase"] = name_of(origin.phase);
  json["module"] = json_unless_empty(origin.module);
  json["detail"] = json_unless_empty(origin.detail);
  json["samples"] = json_unless_empty(origin.samples);
  json["batch_file"] = json_unless_empty(origin.batch_file);
  json["came_back"] = json_or_null(origin.came_back);
  json["file"] = origin.file;
  json["line"] = origin.line;
  return json;
}

}  // namespace

std::string origin_phase_text(const Origin& origin) {
  std::string text = origin.phase == Phase::kInput ? "the input"
                     : origin.phase == Phase::kOptimizer
                         ? "the optimizer's step"
                         : fmt::format("{} pass", name_of(origin.phase));
  if (!origin.module.empty()) text += " of " + origin.module;
  return origin.detail.empty() ? text : fmt::format("{} ({})", text, origin.detail);
}

std::string origin_place_text(const Origin& origin) {
  return fmt::format("{}, {}", who_text(origin), origin_phase_text(origin));
}

void add_origin_facts(const Verdict& verdict, std::vector<Fact>& facts) {
  if (const auto& origin = verdict.latest().origin) {
    facts.push_back(
        {"origin",
         fmt::format("{}, {}", when_text(*origin, verdict.step_word), origin_place_text(*origin)),
         line_of(origin->file, origin->line)});
    if (std::string batch = batch_text(*origin); !batch.empty())
      facts.push_back({"batch", std::move(batch)});
  }
  add_stack_facts(verdict.latest(), facts);
  if (verdict.earlier().empty()) return;
  const Attempt& before = verdict.earlier().back();
  if (!before.origin || before.origin->came_back != false) return;
  const Origin& origin = *before.origin;
  facts.push_back(
      {"not again",
       fmt::format("this attempt passed {}, where attempt {} died. If it had the same data, the "
                   "fault was transient{}",
                   when_text(origin, verdict.step_word), before.number,
                   origin.rank && origin.phase != Phase::kInput
                       ? ": suspect the hardware of " + who_text(origin)
                       : ""),
       line_of(origin.file, origin.line)});
}

std::string probe_hint(const Attempt& attempt) {
  if (attempt.status != Status::kDiverged || attempt.probed) return "";
  const bool exact = attempt.last_finite &&
                     steps_between(attempt.last_finite->position, attempt.onset->position) == 1;
  return exact ? ""
               : "For the exact batch and rank of a PyTorch job: nanwatch run --probe steps -- "
                 "COMMAND";
}

void add_origin_json(const Attempt& attempt, Json& json) {
  json["origin"] = attempt.origin ? origin_json(*attempt.origin) : Json();
  json["stacks"] = Json::array();
  for (const StackGroup& group : attempt.stacks) {
    json["stacks"].push_back({{"ranks", group.ranks},
                              {"waiting", group.waiting},
                              {"frames", json_unless_empty(group.frames)}});
  }
}

}  // namespace nanwatch
