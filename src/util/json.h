#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace nanwatch {

// Keys keep the order they were written in. Only .cc files include <nlohmann/json.hpp>.
using Json = nlohmann::ordered_json;

// A number, or "nan", "inf" or "-inf", which JSON cannot hold as numbers; null when unknown.
[[nodiscard]] Json json_number(std::optional<double> value);

// Serialises with invalid UTF-8 replaced by U+FFFD. A negative indent gives one line.
[[nodiscard]] std::string json_text(const Json& json, int indent = -1);

// The text of a JSON string literal, quotes included; empty when it is not one.
[[nodiscard]] std::optional<std::string> json_unquote(std::string_view literal);

template <typename T, typename Result = Json>
[[nodiscard]] Result json_or_null(const std::optional<T>& value) {
  return value ? Result(*value) : Result();
}

}  // namespace nanwatch
