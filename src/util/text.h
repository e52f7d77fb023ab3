#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace nanwatch {

// `text` as valid UTF-8 in which control characters are spelled out (\x1b), so that a log line or
// a file name cannot drive the terminal or start a line of its own.
[[nodiscard]] std::string printable(std::string_view text);

// At most `limit` bytes of `text`, ending in "..." when something was cut.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t limit);

[[nodiscard]] constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

// The shortest text that reads back as `value`; "nan", "inf" or "-inf" when it is not finite.
[[nodiscard]] std::string number_text(double value);

// `text` as one part of a URL's path or query.
[[nodiscard]] std::string percent_encoded(std::string_view text);

// "1 rank", "8 ranks".
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);

// "42 s", "3 min 5 s", "14 h 37 min".
[[nodiscard]] std::string duration_text(std::chrono::milliseconds duration);

}  // namespace nanwatch
