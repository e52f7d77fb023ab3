#include "decode/text/line_prefix.h"

#include <algorithm>

#include "decode/text/numbers.h"
#include "tail/rotation.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMaxIdentityBytes = 255;

bool is_lookalike(const PrefixRule& rule, std::string_view text) {
  return rule.unless && rule.unless->starts(text);
}

}  // namespace

LinePrefix LinePrefix::of_file(const Catalog& catalog, std::string_view path) {
  // A rotated or compressed file still belongs to its rank.
  const std::string_view names[] = {path, unrotated_name(path)};
  Match match;
  LinePrefix prefix;
  for (const std::string_view name : names) {
    for (const FileRule* rule : catalog.file_rules()) {
      if (!rule->pattern.find(name, 0, match)) continue;
      prefix.take(match, rule->own);
      return prefix;
    }
  }
  return prefix;
}

void LinePrefix::take(const PrefixRule& rule, const Match& match) {
  take(match, rule.own);
  starts_line = starts_line || rule.own;
  tears = tears || rule.tears;
  uncaught = uncaught || rule.uncaught;
}

void LinePrefix::take(const Match& match, bool own) {
  const auto read_rank = [&](Group group, std::optional<Rank>& target) {
    const std::string_view text = match[group];
    if (!text.empty()) target = rank_from(counter_of(text).value_or(kMaxRank + 1));
  };
  const auto read_text = [&](Group group, std::string& target) {
    if (!match[group].empty()) target = match[group].substr(0, kMaxIdentityBytes);
  };
  read_rank(Group::kRank, own ? own_rank : task);
  read_rank(Group::kLocal, local);
  if (!match[Group::kLocal].empty()) local_may_be_global = !match[Group::kMaybeGlobal].empty();
  read_rank(Group::kWorld, world);
  read_text(Group::kHost, own ? own_host : host);
  read_text(Group::kWorker, worker);
  if (!match[Group::kChannel].empty()) on_stderr = match[Group::kChannel] != "stdout";
  if (!match[Group::kTime].empty()) {
    if (const auto parsed = parse_log_time(match[Group::kTime])) time = parsed;
  }
}

std::optional<Rank> LinePrefix::rank_from(std::optional<std::int64_t> number) {
  if (number && *number <= kMaxRank) return static_cast<Rank>(*number);
  over_limit = over_limit || number;
  return std::nullopt;
}

std::size_t find_prefix(const PrefixRule& rule, std::string_view text) {
  Match match;
  for (std::size_t from = 0; rule.pattern.find(text, from, match); from = match.begin + 1) {
    if (!is_lookalike(rule, text.substr(match.begin))) return match.begin;
  }
  return text.size();
}

bool PrefixPeeler::prefers(const PrefixRule& rule, std::string_view text) {
  catalog_.prefix_set().match(text, found_);
  return !found_.empty() && catalog_.prefixes()[found_.front()] == &rule;
}

const PrefixRule* PrefixPeeler::peel(std::string_view text, Match& match) {
  catalog_.prefix_set().match(text, found_);
  for (const int index : found_) {
    if (fits(*catalog_.prefixes()[index], text, match)) return catalog_.prefixes()[index];
  }
  return nullptr;
}

bool PrefixPeeler::fits(const PrefixRule& rule, std::string_view text, Match& match) const {
  if (!rule.pattern.match_at(text, 0, match) || match.end == 0 || is_lookalike(rule, text))
    return false;
  return !rule.ambiguous ||
         std::ranges::none_of(catalog_.leading_records(),
                              [&](const Pattern* record) { return record->starts(text); });
}

}  // namespace nanwatch
