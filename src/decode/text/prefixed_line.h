#pragma once

#include <array>
#include <string_view>

#include "decode/text/line_prefix.h"
#include "util/boxed.h"

namespace nanwatch {

inline constexpr std::size_t kMostPrefixes = 8;
using PrefixChain = std::array<const PrefixRule*, kMostPrefixes + 1>;  // It ends with a null.

// The outermost prefix of a line that may also have cut it.
struct LauncherTag {
  const PrefixRule* rule = nullptr;
  LinePrefix before;
  LinePrefix after;
  std::string_view text;  // All that follows it.
};

// A line, as its prefixes come off.
struct PrefixedLine {
  PrefixedLine() = default;
  // NOLINTNEXTLINE(modernize-pass-by-value): this runs for every line, and a move is not free.
  PrefixedLine(std::string_view line, const LinePrefix& outer) : text(line), prefix(outer) {}

  // Whether the prefixes have ended, when `next` is what the text now starts with. The tag again
  // begins another piece of output.
  [[nodiscard]] bool ends_before(const PrefixRule* next) const {
    return next == nullptr || (tag && tag->rule == next);
  }

  // Takes off a prefix that has matched at the start of the text.
  void take(const PrefixRule& rule, const Match& match, bool may_be_tag) {
    text = {match.text + match.end, text.data() + text.size()};
    const bool is_tag = may_be_tag && !tag && (rule.splits || rule.tears);
    if (is_tag) tag.emplace({&rule, prefix, {}, text});
    prefix.take(rule, match);
    if (is_tag) tag->after = prefix;
  }

  // Where in the tag's text the tag comes again; its size if it does not.
  [[nodiscard]] std::size_t next_tag() const {
    return tag->text.size() - text.size() + find_prefix(*tag->rule, text);
  }

  std::string_view text;
  LinePrefix prefix;
  Boxed<LauncherTag> tag;
};

}  // namespace nanwatch
