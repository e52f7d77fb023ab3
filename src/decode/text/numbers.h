#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nanwatch {

// Reads the value at the start of `text` and returns its length, or 0 when there is none. Besides
// decimals it takes every spelling of NaN and infinity that trainers print ("-nan", "nan.0",
// "Infinity", "1.#QNAN"), H:MM:SS as seconds, and sizes such as 7.4GB as bytes. With `thousands`,
// "6,120" is one number.
[[nodiscard]] std::size_t read_value(std::string_view text, bool thousands, double& value);

// The whole of a capture as a value.
[[nodiscard]] inline std::optional<double> value_of(std::string_view text) {
  double value = 0;
  if (text.empty() || read_value(text, true, value) != text.size()) return std::nullopt;
  return value;
}

// A capture such as "1200" or "1,200,000". Empty for anything else, or beyond 15 digits.
[[nodiscard, gnu::always_inline]] constexpr std::optional<std::int64_t> counter_of(
    std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::int64_t count = 0;
  for (const char c : text) {
    if (c >= '0' && c <= '9' && count < 100'000'000'000'000) [[likely]] {
      count = count * 10 + (c - '0');
    } else if (c != ',') {
      return std::nullopt;
    }
  }
  return count;
}

}  // namespace nanwatch
