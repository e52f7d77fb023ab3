#include "decode/text/shortcuts/line_start_cache.h"

#include <algorithm>

#include "decode/text/line_splitter.h"
#include "decode/text/shortcuts/pattern_syntax.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostLineStarts = 8;
// Learning costs several lines' time, which a format whose lines' starts never repeat must not pay.
constexpr std::uint64_t kLearnOneIn = 16;

bool differs_only_in_digits(std::string_view line, std::string_view start) {
  if (line.size() < start.size()) return false;
  const auto differs = [&](std::size_t at) {
    return static_cast<unsigned char>(with_digit_as_zero(line[at]) ^ with_digit_as_zero(start[at]));
  };
  // Blocks of a fixed size and without branches, so that the compiler uses vectors.
  constexpr std::size_t kBlock = 16;
  unsigned char found = 0;
  std::size_t at = 0;
  for (; at + kBlock <= start.size() && found == 0; at += kBlock) {
    for (std::size_t index = 0; index < kBlock; ++index) found |= differs(at + index);
  }
  for (; at < start.size() && found == 0; ++at) found = differs(at);
  return found == 0;
}

bool learn(LineStart& start, std::span<const PrefixRule* const> chain) {
  std::string_view rest = start.text;
  std::size_t seen = 0;
  const auto match = [&](const Pattern& pattern, Match& found) {
    rest = without_indent(rest);
    if (pattern.tells_digits_apart() || !pattern.match_at(rest, 0, found)) return false;
    start.head_at = start.text.size() - rest.size();
    // The byte after a match is what ended it.
    seen = std::max(seen, start.head_at + found.captures[0].size() + 1);
    rest.remove_prefix(found.end);
    return true;
  };
  for (const PrefixRule* rule : chain) {
    if (rule == nullptr) break;
    if (rule->unless && rule->unless->tells_digits_apart()) return false;
    if (!match(rule->pattern, start.prefixes.emplace_back(LineStart::Prefix{rule}).match))
      return false;
  }
  if (!match(start.entry->record->pattern, start.head) || seen > start.text.size()) return false;
  start.text.resize(seen);
  return true;
}

}  // namespace

LineStartCache::LineStartCache(const LineStartCache& other) {
  for (const LineStart& original : other.recent_) {
    LineStart& copy = recent_.emplace_back(original);
    const auto point_into_copy = [&](Match& match) {
      for (std::string_view& capture : match.captures) {
        if (capture.data() != nullptr)
          capture = {copy.text.data() + (capture.data() - original.text.data()), capture.size()};
      }
    };
    for (LineStart::Prefix& prefix : copy.prefixes) point_into_copy(prefix.match);
    point_into_copy(copy.head);
  }
}

const LineStart* LineStartCache::recall(std::string_view line) {
  const auto found = std::ranges::find_if(
      recent_, [&](const LineStart& start) { return differs_only_in_digits(line, start.text); });
  if (found == recent_.end()) return nullptr;
  line.copy(found->text.data(), found->text.size());
  recent_.splice(recent_.begin(), recent_, found);
  return &*found;
}

void LineStartCache::offer(std::string_view line, std::span<const PrefixRule* const> chain,
                           const Catalog::Entry& entry) {
  if (offers_++ % kLearnOneIn != 0) return;
  if (!learn(recent_.emplace_front(LineStart{.text = std::string(line), .entry = &entry}), chain)) {
    recent_.pop_front();
  } else if (recent_.size() > kMostLineStarts) {
    recent_.pop_back();
  }
}

}  // namespace nanwatch
