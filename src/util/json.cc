#include "util/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "util/text.h"

namespace nanwatch {

Json json_number(std::optional<double> value) {
  if (!value) return nullptr;
  if (std::isfinite(*value)) return *value;
  return number_text(*value);
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::optional<std::string> json_unquote(std::string_view literal) {
  const Json json = Json::parse(literal, nullptr, false);
  return json.is_string() ? std::optional(json.get<std::string>()) : std::nullopt;
}

}  // namespace nanwatch
