#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "model/input_counts.h"

namespace nanwatch {

inline constexpr std::size_t kMaxLineBytes = std::size_t{256} * 1024;

struct Line {
  std::string_view text;  // Never empty; without its ending, colour codes, NULs or a BOM.
  std::int64_t number = 0;
  bool returns = false;  // Ends in a carriage return: what follows has no launcher tag of its own.
  bool whole = true;     // False when it was cut at the limit, or the input ended in it.
};

// Cuts bytes into lines at \n and \r, the same however the bytes are split between calls. The rest
// of a line longer than kMaxLineBytes is dropped and counted.
struct LineSplitter {
  using Sink = std::function<void(const Line&)>;

  void feed(std::string_view bytes, InputCounts& input, const Sink& sink);
  // Hands over a last line that has no ending.
  void finish(InputCounts& input, const Sink& sink);

  std::string partial;
  std::int64_t newlines = 0;
  bool after_return = false;  // The last ending seen was a carriage return.
  bool over_limit = false;

 private:
  void keep(std::string_view bytes, InputCounts& input);
  void emit(std::string_view text, bool whole, InputCounts& input, const Sink& sink) const;
  void clean_and_emit(std::string_view text, bool whole, InputCounts& input,
                      const Sink& sink) const;
};
BOOST_DESCRIBE_STRUCT(LineSplitter, (), (partial, newlines, after_return, over_limit))

[[nodiscard]] constexpr bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

// `text` without ANSI control sequences and byte-order marks, and with plain spaces for no-break
// ones, in `text` itself or in `buffer`.
[[nodiscard]] std::string_view without_escapes(std::string_view text, std::string& buffer);

[[nodiscard]] constexpr std::string_view without_indent(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  return text;
}

}  // namespace nanwatch
