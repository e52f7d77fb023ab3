#include "decode/text/pairs.h"

#include <algorithm>

#include "decode/text/numbers.h"

namespace nanwatch {
namespace {

constexpr auto kNone = std::string_view::npos;

std::string_view strip(std::string_view name) {
  const std::size_t first = name.find_first_not_of(" \t\"'{}()[]|*,;:-");
  if (first == kNone) return {};
  name.remove_prefix(first);
  return name.substr(0, name.find_last_not_of(" \t\"':=[]}.") + 1);
}

class Scanner {
 public:
  Scanner(std::string_view text, const PairSyntax& syntax) : text_(text), syntax_(syntax) {}

  std::vector<Pair> run() {
    start_field();
    while (at_ < text_.size() && pairs_.size() < kMaxPairs) {
      // The value is tried first, because the padding in "loss:  6.4" can look like a separator.
      if (syntax_.assign.find(text_[at_]) != std::string::npos && take_value(at_ + 1)) continue;
      follow_nesting();
      if (!take_bracket() && !take_separator()) ++at_;
    }
    end_field();
    return std::move(pairs_);
  }

 private:
  void start_field() {
    field_ = name_ = at_;
    first_in_field_ = pairs_.size();
    take_value(at_);
  }

  void end_field() {
    if (!syntax_.value_first || pairs_.size() == first_in_field_ || !pairs_.back().name.empty()) {
      return;
    }
    pairs_.back().name = qualified(strip(text_.substr(name_, at_ - name_)));
  }

  bool take_separator() {
    const auto found = std::ranges::find_if(syntax_.separators, [&](const std::string& separator) {
      return text_.substr(at_).starts_with(separator);
    });
    if (found == syntax_.separators.end()) return false;
    end_field();
    at_ += found->size();
    start_field();
    return true;
  }

  void follow_nesting() {
    if (syntax_.nests.empty()) return;
    if (text_[at_] == '}' && depth_ > 0) {
      if (--depth_ == 0) group_ = {};
    }
    if (text_[at_] != '{') return;
    const std::string_view key = strip(text_.substr(name_, at_ - name_));
    if (depth_ == 0 && std::ranges::find(syntax_.nests, key) == syntax_.nests.end()) return;
    if (depth_++ == 0) group_ = key;
  }

  bool take_bracket() {
    if (!syntax_.brackets || (text_[at_] != '[' && text_[at_] != ']')) return false;
    const bool opens = text_[at_] == '[';
    if (!opens) end_field();
    group_ = opens && brackets_++ > 0 ? strip(text_.substr(name_, at_ - name_)) : "";
    ++at_;
    start_field();
    return true;
  }

  bool take_value(std::size_t from) {
    // Padding is short; a bound keeps a line of spaces from costing its length squared.
    const std::size_t padding = text_.substr(from, 32).find_first_not_of(" \t\"'");
    if (padding == kNone) return false;
    Pair pair{.begin = from + padding};
    const std::string_view rest = text_.substr(pair.begin);
    pair.is_null = syntax_.nulls && (rest.starts_with("null") || rest.starts_with("None"));
    const std::size_t length = pair.is_null ? 4 : read_value(rest, syntax_.thousands, pair.value);
    if (length == 0) return false;
    pair.end = pair.begin + length;
    pair.name = name_before(at_);
    pairs_.push_back(std::move(pair));
    name_ = at_ = pairs_.back().end;
    return true;
  }

  std::string name_before(std::size_t end) {
    const bool follows_value = pairs_.size() > first_in_field_;
    if (follows_value && syntax_.one_per_field) {
      pairs_.pop_back();  // It was part of the name.
      return qualified(strip(text_.substr(field_, end - field_)));
    }
    std::string_view name = text_.substr(name_, end - name_);
    // What touches the previous value is its unit, as in "3.2ms loss".
    const std::size_t space = name.find_first_of(" \t");
    if (follows_value && space != kNone) name.remove_prefix(space);
    // So is an aside, as in "loss 2.3 (2.4) acc".
    if (const std::size_t close = name.find(')');
        follows_value && close != kNone && name[name.find_first_not_of(" \t")] == '(') {
      name.remove_prefix(close + 1);
    }
    name = strip(name);
    if (const std::size_t colon = name.rfind(": "); syntax_.labels && colon != kNone) {
      group_ = strip(name.substr(0, colon));
      name = strip(name.substr(colon + 1));
    } else if (syntax_.labels && text_[end] == ':') {
      group_ = {};
    }
    return std::ranges::find(syntax_.fillers, name) == syntax_.fillers.end() ? qualified(name) : "";
  }

  [[nodiscard]] std::string qualified(std::string_view name) const {
    if (name.empty() || group_.size() + name.size() >= kMaxNameBytes) return "";
    return group_.empty() ? std::string(name) : std::string(group_) + '/' + std::string(name);
  }

  std::string_view text_;
  const PairSyntax& syntax_;
  std::size_t at_ = 0;
  std::size_t field_ = 0;
  std::size_t name_ = 0;  // Where the next name starts.
  std::size_t first_in_field_ = 0;
  std::string_view group_;
  int brackets_ = 0;
  int depth_ = 0;  // Of braces, from the one that a key in `nests` opened.
  std::vector<Pair> pairs_;
};

}  // namespace

std::vector<Pair> scan_pairs(std::string_view text, const PairSyntax& syntax) {
  return Scanner(text, syntax).run();
}

}  // namespace nanwatch
