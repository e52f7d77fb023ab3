#include "decode/text/shortcuts/pattern_syntax.h"

#include <re2/re2.h>

#include <algorithm>

namespace nanwatch {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::size_t past(std::string_view text, std::string_view end, std::size_t from) {
  return std::min(text.find(end, from), text.size() - end.size()) + end.size();
}

std::size_t class_length(std::string_view text) {
  std::size_t at = text.starts_with("[^") ? 2 : 1;
  for (const std::size_t first = at; at < text.size() && (text[at] != ']' || at == first);) {
    const bool is_named = text.substr(at).starts_with("[:") && text.find(":]", at + 2) != text.npos;
    at = is_named ? past(text, ":]", at + 2) : at + (text[at] == '\\' ? 2 : 1);
  }
  return at + 1;
}

// Of a class, an escape, quoted text, a count or a named group's opening, or else 1.
std::size_t token_length(std::string_view text) {
  if (text.starts_with('[')) return class_length(text);
  if (text.starts_with("(?P<") || text.starts_with("(?<")) return past(text, ">", 0);
  if (text.starts_with("\\Q")) return past(text, "\\E", 2);
  if (text.starts_with("\\x")) return text.starts_with("\\x{") ? past(text, "}", 0) : 4;
  if (text.starts_with('\\'))
    return std::clamp<std::size_t>(text.find_first_not_of("01234567", 1), 2, 4);
  if (!text.starts_with('{')) return 1;
  static const RE2 kCount(R"(\{(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*)?)?\})");
  const std::string_view braces = text.substr(0, past(text, "}", 0));
  return RE2::FullMatch({braces.data(), braces.size()}, kCount) ? braces.size() : 1;
}

std::string_view take_token(std::string_view& pattern) {
  const std::string_view token = pattern.substr(0, token_length(pattern));
  pattern.remove_prefix(token.size());
  return token;
}

bool takes_only_some_digits(const std::string& token) {
  if (token.find_first_of(kDigits) == token.npos || token[0] == '(' || token[0] == '{')
    return false;
  if (token.size() == 1) return true;
  const RE2 one_byte(token, RE2::Latin1);
  const auto taken = std::ranges::count_if(
      kDigits, [&](char digit) { return RE2::FullMatch(std::string(1, digit), one_byte); });
  return taken > 0 && taken < std::ssize(kDigits);
}

}  // namespace

std::vector<std::string_view> groups_in(std::string_view pattern) {
  std::vector<std::string_view> groups;
  while (!pattern.empty()) {
    if (pattern[0] != '(' && pattern[0] != '[' && pattern[0] != '\\') {
      pattern.remove_prefix(1);
      continue;
    }
    std::string_view token = take_token(pattern);
    if (token == "(" && !pattern.starts_with('?')) groups.emplace_back();
    if (!token.starts_with("(?")) continue;
    token.remove_suffix(1);
    groups.push_back(token.substr(token.find('<') + 1));
  }
  return groups;
}

std::string with_any_digits(std::string_view pattern) {
  std::string widened;
  while (!pattern.empty()) {
    const std::string token(take_token(pattern));
    if (token.starts_with("\\Q")) return "";  // It is no single byte, so take every line.
    widened += takes_only_some_digits(token) ? "(?:" + token + "|\\d)" : token;
  }
  return widened;
}

}  // namespace nanwatch
