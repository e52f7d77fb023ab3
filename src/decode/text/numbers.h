#pragma once

#include <array>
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

// Whether a decimal that stops at `end` is the whole value, as the commonest endings show.
[[nodiscard, gnu::always_inline]] inline bool ends_value(std::string_view text, std::size_t end) {
  if (end == text.size()) return true;
  const char next = text[end];
  if (next == ',') return end + 1 == text.size() || text[end + 1] < '0' || text[end + 1] > '9';
  return next == ' ' || next == ']' || next == ')' || next == '}' || next == '\t';
}

// Appends the digits at `at` to `number`, moves past them, and returns how many there were.
[[gnu::always_inline]] inline std::size_t take_digits(std::string_view text, std::size_t& at,
                                                      std::uint64_t& number) {
  const std::size_t first = at;
  for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at)
    number = number * 10 + (text[at] & 0xF);
  return at - first;
}

// As read_value(), to the last bit and in half its time, for the few digits that trainers print.
// 0 leaves the matter to that.
[[nodiscard, gnu::always_inline]] inline std::size_t read_short_decimal(std::string_view text,
                                                                        double& value) {
  constexpr std::size_t kMostExactDigits = 15;
  static constexpr std::array kTens = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  std::size_t at = 0;
  const auto take = [&](char wanted) {
    if (at == text.size() || text[at] != wanted) return false;
    ++at;
    return true;
  };
  const bool is_negative = take('-');
  std::uint64_t digits = 0;
  const std::size_t whole = take_digits(text, at, digits);
  const std::size_t decimals = take('.') ? take_digits(text, at, digits) : 0;
  if (whole == 0 || whole + decimals > kMostExactDigits) return 0;
  auto power = -static_cast<std::int64_t>(decimals);
  if (take('e')) {
    const int sign = take('-') ? -1 : static_cast<int>(take('+'));
    std::uint64_t exponent = 0;
    if (take_digits(text, at, exponent) != 2 || sign == 0) return 0;
    power += sign * static_cast<std::int64_t>(exponent);
    if (power <= -std::ssize(kTens) || power >= std::ssize(kTens)) return 0;
  }
  if (!ends_value(text, at)) return 0;
  // Both operands are exact, so the one rounding is the right one.
  const auto exact = static_cast<double>(static_cast<std::int64_t>(digits));
  value = power < 0 ? exact / kTens[-power] : exact * kTens[power];
  if (is_negative) value = -value;
  return at;
}

// The whole of a capture as a value.
[[nodiscard, gnu::always_inline]] inline std::optional<double> value_of(std::string_view text) {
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
