#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch {

// How a trainer writes names and values after the head of a line: the [pairs] table of a parser.
struct PairSyntax {
  std::vector<std::string> separators = {","};
  std::string assign = "=:";         // Characters that may stand between a name and its value.
  std::vector<std::string> fillers;  // Words that name nothing, like "over" in "over 12 frames".
  std::vector<std::string> nests;    // With "loss" here, "loss: {a: 1}" is named "loss/a".
  bool value_first = false;          // A value with no name takes the words after it.
  bool one_per_field = false;        // Names may hold numbers, so a field's last one is the value.
  bool brackets = false;             // "tot[a=1]" is named "tot/a"; the first bracket adds nothing.
  bool labels = false;               // "dev: a 1 b 2" is named "dev/a", "dev/b".
  bool thousands = false;
  bool nulls = false;  // "null" and "None" are values.
};

struct Pair {
  std::string name;  // Empty for a number that belongs to no name.
  double value = 0;
  std::size_t begin = 0;  // Of the value in the text.
  std::size_t end = 0;
  bool is_null = false;
};

inline constexpr std::size_t kMaxNameBytes = 96;
inline constexpr std::size_t kMaxPairs = 512;

// The first kMaxPairs values in `text`, in order. Which bytes are values, and their names, depend
// only on the text around them, never on what the values are.
[[nodiscard]] std::vector<Pair> scan_pairs(std::string_view text, const PairSyntax& syntax);

}  // namespace nanwatch
