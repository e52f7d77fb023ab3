#pragma once

#include <string>
#include <string_view>
#include <vector>

// What the text of a valid RE2 pattern shows, without compiling it.
namespace nanwatch {

// The name of each capturing group in order, empty for one that has none.
[[nodiscard]] std::vector<std::string_view> groups_in(std::string_view pattern);

// A pattern that takes any digit wherever `pattern` takes some. It is `pattern` itself only if
// changing a digit of a text to another can never change that one's match.
[[nodiscard]] std::string with_any_digits(std::string_view pattern);

}  // namespace nanwatch
