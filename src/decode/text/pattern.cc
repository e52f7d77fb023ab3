#include "decode/text/pattern.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <mutex>

namespace nanwatch {
namespace {

RE2::Options byte_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return options;
}

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Pattern::Pattern(const std::string& text, const TomlTable& table, std::string_view key)
    : re_(std::make_shared<const RE2>(text, byte_options())) {
  if (!re_->ok()) {
    throw table.error(key, fmt::format("'{}' is not a valid pattern: {}", key, re_->error()),
                      "use RE2 syntax: groups are (?P<name>...), and there is no lookahead");
  }
  captures_ = re_->NumberOfCapturingGroups();
  if (captures_ > static_cast<int>(kMaxCaptures)) {
    throw table.error(key, fmt::format("'{}' has more than {} captures", key, kMaxCaptures),
                      "write (?:...) for groups that are only for grouping");
  }
  for (const auto& [name, index] : re_->NamedCapturingGroups()) {
    const auto known = std::ranges::find(names_of<Group>(), name);
    if (known != names_of<Group>().end()) index_[known - names_of<Group>().begin()] = index;
  }
}

std::optional<Pattern> Pattern::any_of(const TomlTable& table, std::string_view key) {
  const std::vector<std::string> texts = table.texts(key);
  if (texts.empty()) return std::nullopt;
  return Pattern(fmt::format("(?:{})", fmt::join(texts, ")|(?:")), table, key);
}

bool Pattern::run(std::string_view text, std::size_t from, bool anchored, Match& match) const {
  std::array<re2::StringPiece, kMaxCaptures + 1> found;
  if (!re_->Match(piece(text), from, text.size(), anchored ? RE2::ANCHOR_START : RE2::UNANCHORED,
                  found.data(), captures_ + 1)) {
    return false;
  }
  for (int i = 0; i <= captures_; ++i) match.captures[i] = {found[i].data(), found[i].size()};
  match.pattern = this;
  match.begin = found[0].data() - text.data();
  const std::string_view rest = match[Group::kRest];
  match.end = rest.data() != nullptr ? rest.data() - text.data() : match.begin + found[0].size();
  return true;
}

bool Pattern::match_at(std::string_view text, std::size_t at, Match& match) const {
  return run(text, at, true, match);
}

bool Pattern::find(std::string_view text, std::size_t from, Match& match) const {
  return from <= text.size() && run(text, from, false, match);
}

bool Pattern::found_in(std::string_view text) const { return RE2::PartialMatch(piece(text), *re_); }

bool Pattern::starts(std::string_view text) const {
  return re_->Match(piece(text), 0, text.size(), RE2::ANCHOR_START, nullptr, 0);
}

bool Pattern::matches_all_of(std::string_view text) const {
  return RE2::FullMatch(piece(text), *re_);
}

const std::string& Pattern::text() const { return re_->pattern(); }

bool Pattern::tells_digits_apart() const {
  static const RE2 kDigitsOnlyInCountsNamesAndTheWholeRange(
      R"((?:\\\D|\{\d+(?:,\d*)?\}|\[\^?[^\]\[\d\\]*0-9|\(\?P<\w+>|[^\d\\])*)", byte_options());
  return !RE2::FullMatch(text(), kDigitsOnlyInCountsNamesAndTheWholeRange);
}

std::vector<std::pair<std::string, int>> Pattern::names() const {
  std::vector<std::pair<std::string, int>> names;
  for (const auto& [index, name] : re_->CapturingGroupNames()) names.emplace_back(name, index);
  return names;
}

struct PatternSet::Compiled {
  std::vector<const Pattern*> patterns;
  Where where;
  std::once_flag once;
  std::unique_ptr<RE2::Set> set;

  void compile() {
    RE2::Options options = byte_options();
    options.set_max_mem(24 << 20);
    set = std::make_unique<RE2::Set>(
        options, where == Where::kAtStart ? RE2::ANCHOR_START : RE2::UNANCHORED);
    for (const Pattern* pattern : patterns) set->Add(pattern->text(), nullptr);
    if (!set->Compile()) {
      throw Error("the parsers' patterns are too large together\n  fix: avoid long {{n,m}} counts");
    }
  }
};

PatternSet::PatternSet(std::vector<const Pattern*> patterns, Where where)
    : compiled_(new Compiled{std::move(patterns), where}) {}

PatternSet::~PatternSet() = default;

void PatternSet::match(std::string_view text, std::vector<int>& found) const {
  std::call_once(compiled_->once, [this] { compiled_->compile(); });
  compiled_->set->Match(piece(text), &found);
  std::ranges::sort(found);
}

}  // namespace nanwatch
