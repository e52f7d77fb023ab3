#include "model/position.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace nanwatch {

std::string position_text(const Position& position, std::string_view step_word) {
  if (position.epoch && position.step) {
    return fmt::format("epoch {}, {} {}", *position.epoch, step_word, *position.step);
  }
  if (position.epoch) return fmt::format("epoch {}", *position.epoch);
  if (position.step) return fmt::format("{} {}", step_word, *position.step);
  return fmt::format("no {} given", step_word);
}

Json position_json(const Position& position) {
  Json epoch = json_or_null(position.epoch);
  if (position.epoch && *position.epoch == std::trunc(*position.epoch)) {
    epoch = static_cast<std::int64_t>(*position.epoch);
  }
  return {{"epoch", epoch}, {"step", json_or_null(position.step)}};
}

Position position_from(const Json& json) {
  Position position;
  if (const Json& epoch = json.at("epoch"); !epoch.is_null()) position.epoch = epoch;
  if (const Json& step = json.at("step"); !step.is_null()) position.step = step;
  return position;
}

}  // namespace nanwatch
