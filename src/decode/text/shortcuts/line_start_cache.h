#pragma once

#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "decode/text/catalog.h"

namespace nanwatch {

// The prefixes and head of a training line, with what their patterns captured.
struct LineStart {
  struct Prefix {
    const PrefixRule* rule = nullptr;
    Match match;
  };

  std::string text;  // The captures are views into it.
  std::vector<Prefix> prefixes;
  const Catalog::Entry* entry = nullptr;
  Match head;
  std::size_t head_at = 0;
};

// Spares RE2 the lines that open as a recent one did but for their digits, which is nearly all of
// them. One serves one thread.
class LineStartCache {
 public:
  LineStartCache() = default;
  LineStartCache(const LineStartCache& other);
  LineStartCache& operator=(const LineStartCache&) = delete;
  ~LineStartCache() = default;

  [[nodiscard]] bool empty() const { return recent_.empty(); }

  // The start that `line` has, now holding its digits, or null. Patterns can look past their
  // match, so trust it only if the rest of the line has a familiar shape too.
  [[nodiscard]] const LineStart* recall(std::string_view line);

  // Offers a line that `chain`, which ends with a null, and then `entry` have matched.
  void offer(std::string_view line, std::span<const PrefixRule* const> chain,
             const Catalog::Entry& entry);

 private:
  std::list<LineStart> recent_;
  std::uint64_t offers_ = 0;
};

}  // namespace nanwatch
