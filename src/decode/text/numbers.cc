#include "decode/text/numbers.h"

#include <fast_float/fast_float.h>

#include <cmath>
#include <limits>

namespace nanwatch {
namespace {

char at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

std::size_t read_decimal(std::string_view text, std::size_t from, double& value) {
  const auto result = fast_float::from_chars(text.data() + from, text.data() + text.size(), value);
  return result.ec == std::errc::invalid_argument ? 0 : result.ptr - text.data();
}

std::size_t read_size_unit(std::string_view text, std::size_t end, double& value) {
  const std::size_t power = std::string_view("KMGT").find(at(text, end));
  const std::size_t last = end + (at(text, end + 1) == 'i' ? 2 : 1);
  if (power == std::string_view::npos || at(text, last) != 'B') return end;
  value = std::round(std::ldexp(value, 10 * static_cast<int>(power + 1)));
  return last + 1;
}

// Older Windows runtimes print 1.#INF, -1.#IND and 1.#QNAN, padded with zeros.
std::size_t read_windows_nonfinite(std::string_view text, std::size_t end, double& value) {
  if (text[end - 1] != '.') return end;
  for (const std::string_view word : {"#INF", "#IND", "#QNAN", "#SNAN"}) {
    if (!text.substr(end).starts_with(word)) continue;
    value = word == "#INF" ? std::copysign(std::numeric_limits<double>::infinity(), value)
                           : std::numeric_limits<double>::quiet_NaN();
    end += word.size();
    while (at(text, end) == '0') ++end;
    break;
  }
  return end;
}

// As .NET and Java print it.
std::size_t read_infinity_sign(std::string_view text, double& value) {
  constexpr std::string_view kSign = "∞";
  const bool negative = at(text, 0) == '-';
  if (!text.substr(negative ? 1 : 0).starts_with(kSign)) return 0;
  value = (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  return kSign.size() + (negative ? 1 : 0);
}

// A NaN can be padded to a width, as in nanxxx, or name its size, as in NaN32.
std::size_t past_decoration(std::string_view text, std::size_t end) {
  const std::string_view bits = text.substr(end, 2);
  if (bits == "16" || bits == "32" || bits == "64") return end + 2;
  while (at(text, end) == 'x') ++end;
  return end;
}

// Folds in further parts, as in 1:02:03 or 1,200,000.
std::size_t read_parts(std::string_view text, std::size_t end, char mark, double& value) {
  while (at(text, end) == mark && is_digit(at(text, end + 1))) {
    const bool three_digits =
        is_digit(at(text, end + 2)) && is_digit(at(text, end + 3)) && !is_digit(at(text, end + 4));
    if (mark == ',' && !three_digits) break;
    double part = 0;
    end = read_decimal(text, end + 1, part);
    value = value * (mark == ',' ? 1000 : 60) + std::copysign(part, value);
  }
  return end;
}

// `end` is that of the decimal, which is in `value`, or 0.
[[gnu::noinline]] std::size_t read_beyond_decimal(std::string_view text, std::size_t end,
                                                  bool thousands, double& value) {
  if (end == 0) return read_infinity_sign(text, value);
  if (!std::isfinite(value)) {
    end = past_decoration(text, end);
    if (is_word(at(text, end))) return 0;  // "info", "nanoGPT"
    return text.substr(end).starts_with(".0") ? end + 2 : end;
  }
  switch (const char next = at(text, end)) {
    case ',':
      return thousands ? read_parts(text, end, next, value) : end;
    case ':':
      return read_parts(text, end, next, value);
    case '#':
      return read_windows_nonfinite(text, end, value);
    case '.':
    case '-':
      return is_digit(at(text, end + 1)) ? 0 : end;  // A version or a date.
    default:
      return read_size_unit(text, end, value);
  }
}

}  // namespace

// Inlined with its options known, the library takes half the time.
[[gnu::flatten]] std::size_t read_value(std::string_view text, bool thousands, double& value) {
  const std::size_t end = read_decimal(text, at(text, 0) == '+' ? 1 : 0, value);
  const bool is_plain = end > 0 && is_digit(text[end - 1]) && ends_value(text, end);
  return is_plain ? end : read_beyond_decimal(text, end, thousands, value);
}

}  // namespace nanwatch
