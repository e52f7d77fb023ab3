#include "decode/text/pattern.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <mutex>
#include <span>

#include "decode/text/shortcuts/match_memo.h"
#include "decode/text/shortcuts/pattern_syntax.h"

namespace nanwatch {
namespace {

RE2::Options byte_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

using AnswerState = MatchMemo::Answer::State;

// For the memo, whose lines are short: the match's end, and then its spans.
void keep_match(const Match& match, int spans, MatchMemo::Answer& answer) {
  answer.numbers.push_back(match.end);
  for (const auto [begin, size] : std::span(match.spans).first(spans))
    answer.numbers.push_back(begin << 16 | size);
}

void recall_match(const MatchMemo::Answer& answer, Match& match) {
  match.end = answer.numbers[0];
  for (std::size_t i = 1; i < answer.numbers.size(); ++i)
    match.spans[i - 1] = {answer.numbers[i] >> 16, answer.numbers[i] & 0xFFFF};
}

void take_captures(std::string_view text, std::span<const re2::StringPiece> found, int rest,
                   Match& match) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto begin = found[i].data() == nullptr ? 0 : found[i].data() - text.data();
    match.spans[i] = {static_cast<std::uint32_t>(begin),
                      static_cast<std::uint32_t>(found[i].size())};
  }
  const bool has_rest = rest != 0 && found[rest].data() != nullptr;
  match.end = has_rest ? match.spans[rest].begin : match.spans[0].begin + match.spans[0].size;
}

std::unique_ptr<RE2::Set> compile_set(const std::vector<std::string>& patterns,
                                      PatternSet::Where where) {
  RE2::Options options = byte_options();
  options.set_max_mem(24 << 20);
  auto set = std::make_unique<RE2::Set>(
      options, where == PatternSet::Where::kAtStart ? RE2::ANCHOR_START : RE2::UNANCHORED);
  for (const std::string& pattern : patterns) set->Add(pattern, nullptr);
  if (!set->Compile()) {
    throw Error("the parsers' patterns are too large together\n  fix: avoid long {{n,m}} counts");
  }
  return set;
}

}  // namespace

// Compiling every built-in pattern would be half of a start, and a log needs few of them.
struct Pattern::Compiled {
  const RE2& re() {
    std::call_once(once, [this] { exact.emplace(text, byte_options()); });
    return *exact;
  }

  // with_any_digits(), or empty when that is the pattern itself. Where it finds nothing, neither
  // does the pattern, whatever the digits.
  const std::optional<RE2>& widened() {
    std::call_once(wide_once, [this] {
      if (const std::string any = with_any_digits(text); any != text)
        wide.emplace(any, byte_options());
    });
    return wide;
  }

  std::string text;
  std::once_flag once;
  std::optional<RE2> exact;
  std::once_flag wide_once;
  std::optional<RE2> wide;
};

Pattern::Pattern(const std::string& text, const TomlTable& table, std::string_view key)
    : compiled_(new Compiled{text}), asker_(MatchMemo::new_asker()) {
  if (!table.is_built_in() && !compiled_->re().ok()) {
    throw table.error(key,
                      fmt::format("'{}' is not a valid pattern: {}", key, compiled_->re().error()),
                      "use RE2 syntax: groups are (?P<name>...), and there is no lookahead");
  }
  const std::vector<std::string_view> groups = groups_in(text);
  if (groups.size() > kMaxCaptures) {
    throw table.error(key, fmt::format("'{}' has more than {} captures", key, kMaxCaptures),
                      "write (?:...) for groups that are only for grouping");
  }
  for (const std::string_view name : groups) {
    ++captures_;
    const auto known = enum_named<Group>(name);
    if (known && !has(*known)) index_[static_cast<std::size_t>(*known)] = captures_;
  }
}

std::optional<Pattern> Pattern::any_of(const TomlTable& table, std::string_view key) {
  const std::vector<std::string> texts = table.texts(key);
  if (texts.empty()) return std::nullopt;
  return Pattern(fmt::format("(?:{})", fmt::join(texts, ")|(?:")), table, key);
}

bool Pattern::run(std::string_view text, std::size_t from, Search search, Match* match) const {
  const int wanted = match == nullptr ? 0 : captures_ + 1;
  MatchMemo::Answer* answer = MatchMemo::answer_to(
      {asker_ + 2 * static_cast<std::uint64_t>(search) + (wanted > 0 ? 1 : 0), text, from});
  if (answer != nullptr && answer->state == AnswerState::kKnown) {
    if (answer->numbers.empty() || match == nullptr) return !answer->numbers.empty();
    recall_match(*answer, *match);
  } else {
    constexpr std::array kAnchors = {RE2::UNANCHORED, RE2::ANCHOR_START, RE2::ANCHOR_BOTH};
    const RE2::Anchor anchor = kAnchors[static_cast<std::size_t>(search)];
    std::array<re2::StringPiece, kMaxCaptures + 1> found;
    const bool matched =
        compiled_->re().Match(piece(text), from, text.size(), anchor, found.data(), wanted);
    if (matched && match != nullptr)
      take_captures(text, std::span(found).first(wanted), index_of(Group::kRest), *match);
    if (answer != nullptr && answer->state == AnswerState::kNew) {
      const std::optional<RE2>& wide = compiled_->widened();
      const bool depends =
          wide && (!wide->ok() || wide->Match(piece(text), from, text.size(), anchor, nullptr, 0));
      answer->state = depends ? AnswerState::kDependsOnDigits : AnswerState::kKnown;
      if (matched && match != nullptr) keep_match(*match, wanted, *answer);
      if (matched && match == nullptr) answer->numbers.push_back(0);
    }
    if (!matched || match == nullptr) return matched;
  }
  match->pattern = this;
  match->text = text.data();
  match->begin = match->spans[0].begin;
  return true;
}

bool Pattern::match_at(std::string_view text, std::size_t at, Match& match) const {
  return run(text, at, Search::kAtStart, &match);
}

bool Pattern::find(std::string_view text, std::size_t from, Match& match) const {
  return from <= text.size() && run(text, from, Search::kAnywhere, &match);
}

bool Pattern::found_in(std::string_view text) const {
  return run(text, 0, Search::kAnywhere, nullptr);
}

bool Pattern::starts(std::string_view text) const {
  return run(text, 0, Search::kAtStart, nullptr);
}

bool Pattern::matches_all_of(std::string_view text) const {
  return run(text, 0, Search::kWhole, nullptr);
}

const std::string& Pattern::text() const { return compiled_->text; }

bool Pattern::tells_digits_apart() const { return compiled_->widened().has_value(); }

std::vector<std::pair<std::string, int>> Pattern::names() const {
  std::vector<std::pair<std::string, int>> names;
  int index = 0;
  for (const std::string_view name : groups_in(text())) {
    ++index;
    if (!name.empty()) names.emplace_back(name, index);
  }
  return names;
}

struct PatternSet::Compiled {
  // Whether other digits in `text` could give other matches.
  [[nodiscard]] bool depends_on_digits(std::string_view text) {
    std::call_once(widened_once, [this] {
      std::vector<std::string> texts;
      for (const Pattern* pattern : patterns) {
        if (std::string wide = with_any_digits(pattern->text()); wide != pattern->text())
          texts.push_back(std::move(wide));
      }
      if (!texts.empty()) widened = compile_set(texts, where);
    });
    return widened && widened->Match(piece(text), nullptr);
  }

  std::vector<const Pattern*> patterns;
  Where where;
  std::uint64_t asker = MatchMemo::new_asker();
  std::once_flag once;
  std::unique_ptr<RE2::Set> set;
  std::once_flag widened_once;
  std::unique_ptr<RE2::Set> widened;  // Of the patterns that tell digits apart.
};

PatternSet::PatternSet(std::vector<const Pattern*> patterns, Where where)
    : compiled_(new Compiled{std::move(patterns), where}) {}

PatternSet::~PatternSet() = default;

void PatternSet::match(std::string_view text, std::vector<int>& found) const {
  Compiled& own = *compiled_;
  MatchMemo::Answer* answer = MatchMemo::answer_to({own.asker, text});
  if (answer != nullptr && answer->state == AnswerState::kKnown)
    return found.assign(answer->numbers.begin(), answer->numbers.end());
  std::call_once(own.once, [&] {
    std::vector<std::string> texts;
    texts.reserve(own.patterns.size());
    for (const Pattern* pattern : own.patterns) texts.push_back(pattern->text());
    own.set = compile_set(texts, own.where);
  });
  own.set->Match(piece(text), &found);
  std::ranges::sort(found);
  if (answer == nullptr || answer->state != AnswerState::kNew) return;
  answer->state = own.depends_on_digits(text) ? AnswerState::kDependsOnDigits : AnswerState::kKnown;
  answer->numbers.assign(found.begin(), found.end());
}

}  // namespace nanwatch
