#pragma once

#include <cstring>
#include <string_view>

// Comparisons for code that runs on every record, where a call to memcmp costs more than the few
// bytes of a name do.
namespace nanwatch {

// Whether the first and the last kEnd bytes of `start` are in the same places in `text`.
template <std::size_t kEnd>
[[nodiscard, gnu::always_inline]] inline bool same_ends(std::string_view text,
                                                        std::string_view start) {
  const std::size_t last = start.size() - kEnd;
  return std::memcmp(text.begin(), start.begin(), kEnd) == 0 &&
         std::memcmp(&text[last], &start[last], kEnd) == 0;
}

[[nodiscard, gnu::always_inline]] inline bool opens_with(std::string_view text,
                                                         std::string_view start) {
  const std::size_t size = start.size();
  if (size == 0 || text.size() < size) return size == 0;
  if (size >= 8) return size <= 16 ? same_ends<8>(text, start) : text.starts_with(start);
  if (size >= 4) return same_ends<4>(text, start);
  return size == 1 ? text[0] == start[0] : same_ends<2>(text, start);
}

[[nodiscard, gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) {
  return a.size() == b.size() && opens_with(a, b);
}

}  // namespace nanwatch
