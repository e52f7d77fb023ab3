#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace nanwatch {

// The value is empty for null.
using NumberSink = std::function<void(std::string_view name, std::optional<double> value)>;

// Gives each number and null in a JSON object, outside lists, under its keys joined with dots.
// Python's bare NaN and Infinity count, and so does a number in quotes. False when `text` is not
// one whole object.
[[nodiscard]] bool read_json_numbers(std::string_view text, const NumberSink& sink);

// All of `text` as a number, which may be nan or inf in any case.
[[nodiscard]] std::optional<double> whole_number_in(std::string_view text,
                                                    char decimal_point = '.');

}  // namespace nanwatch
