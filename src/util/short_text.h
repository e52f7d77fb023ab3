#pragma once

#include <cstring>
#include <string_view>

// Comparisons for code that runs on every record, where a call to memcmp costs more than the few
// bytes of a name do.
namespace nanwatch {

template <std::size_t kEnd>
[[nodiscard, gnu::always_inline]] inline bool same_ends(const char* a, const char* b,
                                                        std::size_t size) {
  return std::memcmp(a, b, kEnd) == 0 && std::memcmp(a + size - kEnd, b + size - kEnd, kEnd) == 0;
}

[[nodiscard, gnu::always_inline]] inline bool same_bytes(const char* a, const char* b,
                                                         std::size_t size) {
  if (size == 0) return true;
  if (size >= 8) return size <= 16 ? same_ends<8>(a, b, size) : std::memcmp(a, b, size) == 0;
  if (size >= 4) return same_ends<4>(a, b, size);
  return size == 1 ? *a == *b : same_ends<2>(a, b, size);
}

[[nodiscard, gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) {
  return a.size() == b.size() && same_bytes(a.data(), b.data(), a.size());
}

}  // namespace nanwatch
