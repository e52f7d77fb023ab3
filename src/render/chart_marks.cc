#include "render/chart_marks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "model/phrases.h"
#include "render/origin/origin_answer.h"

namespace nanwatch {
namespace {

std::string_view mark_kind(ListedCheckpoint::State state) {
  using enum ListedCheckpoint::State;
  switch (state) {
    case kChosen:
      return "checkpoint usable chosen";
    case kUsable:
      return "checkpoint usable";
    case kUnusable:
      return "checkpoint unusable";
    case kLate:
      return "checkpoint late";
    case kNotScanned:
      break;
  }
  return "checkpoint";
}

std::string_view failure_label(FailureKind kind) {
  return kind == FailureKind::kHang ? "stalled" : is_cancellation(kind) ? "cancelled" : "crashed";
}

Json line_place_json(const Position& at, std::int64_t line) {
  Json json = position_json(at);
  if (!at.step && line > 0) json["line"] = line;
  return json;
}

// A checkpoint's own epoch has too many digits to show.
std::string save_place_text(const SavePlace& place, std::string_view step_word) {
  Position at = place.at;
  if (at.step && place.line == 0 && at.epoch && *at.epoch != std::trunc(*at.epoch))
    at.epoch.reset();
  if (at.epoch && place.line == 0) at.epoch = std::round(*at.epoch * 100) / 100;
  const std::string_view near = place.fit == SavePlace::Fit::kAfter    ? "after "
                                : place.fit == SavePlace::Fit::kBefore ? "before "
                                                                       : "";
  return fmt::format("{}{}", near, position_text(at, step_word));
}

// Whether no record can lie between the save and the attempt's first.
bool leads_into(const Position& saved, const Attempt& attempt, std::int64_t interval) {
  const Position& first = attempt.first;
  const bool by_step = saved.step && first.step &&
                       (!attempt.epoch_length || saved.epoch == first.epoch) &&
                       saved.step <= first.step;
  if (by_step) return *first.step - *saved.step <= interval;
  return saved.epoch && first.epoch && *saved.epoch + 1 == *first.epoch &&
         first.step.value_or(0) <= interval;
}

}  // namespace

Json place_json(const Citation& cited, const Attempt& attempt) {
  // In a log that gives no position at all, the line alone places it.
  const bool by_line = !attempt.furthest.known() && attempt.records > 0 && cited.line > 0;
  return cited.position.known() || by_line ? line_place_json(cited.position, cited.line) : Json();
}

std::string start_text(const Verdict& verdict, const Attempt& attempt,
                       std::span<const ListedCheckpoint> checkpoints) {
  const Attempt& original = verdict.attempts.front();
  if (&attempt == &original || !attempt.first.known()) return "";
  const std::string first = position_text(attempt.first, verdict.step_word);
  if (!is_before(original.first, attempt.first))
    return "started over, with a first record at " + first;
  const std::int64_t interval = std::max(attempt.log_interval, original.log_interval).value_or(1);
  const ListedCheckpoint* source = nullptr;
  for (const ListedCheckpoint& listed : checkpoints) {
    const SavePlace& place = listed.place;
    if (place.attempt < attempt.number && !listed.path.empty() &&
        leads_into(place.at, attempt, interval))
      source = &listed;
  }
  return fmt::format("resumed, with a first record at {}{}", first,
                     source == nullptr ? "" : "; the save just before that is " + source->path);
}

Json chart_marks_json(const Attempt& attempt, std::string_view step_word,
                      std::span<const ListedCheckpoint> checkpoints) {
  Json marks = Json::array();
  const auto add = [&](std::string_view kind, Json at, const std::string& when,
                       const std::string& what, std::string_view label = {}) {
    marks.push_back({{"kind", kind},
                     {"at", std::move(at)},
                     {"text", fmt::format("{}: {}", when, what)},
                     {"label", label}});
  };
  const auto add_after = [&](std::string_view kind, const Position& record, const std::string& what,
                             std::string_view label = {}) {
    if (record.known())
      add(kind, position_json(record), "after " + position_text(record, step_word), what, label);
  };
  for (const ListedCheckpoint& listed : checkpoints) {
    const SavePlace& place = listed.place;
    if (place.attempt != attempt.number || !place.at.known()) continue;
    add(mark_kind(listed.state), line_place_json(place.at, place.line),
        save_place_text(place, step_word),
        "saved " + (listed.path.empty() ? "a checkpoint" : listed.path),
        listed.state == ListedCheckpoint::State::kChosen ? "resume here" : "");
  }
  for (const Finding& finding : attempt.findings) {
    if (!finding.precursor) continue;
    if (finding.where && finding.where->position.known()) {
      add("precursor", place_json(*finding.where, attempt),
          position_text(finding.where->position, step_word), finding.summary);
    } else {
      add_after("precursor", finding.after, finding.summary);
    }
  }
  if (const auto& origin = attempt.origin; origin && origin->position.known()) {
    add("origin", position_json(origin->position), position_text(origin->position, step_word),
        origin_place_text(*origin), "origin");
  }
  if (const auto& failure = attempt.failure; failure && !failure->in_later_launch)
    add_after("failure", failure->after, failure_text(*failure), failure_label(failure->kind));
  return marks;
}

}  // namespace nanwatch
