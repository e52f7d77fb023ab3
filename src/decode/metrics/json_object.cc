#include "decode/metrics/json_object.h"

#include <fast_float/fast_float.h>

// RapidJSON 1.1 adds to a null pointer to see whether its stack has room, which clang reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <memory>
#include <string>
#include <vector>

namespace nanwatch {
namespace {

// Puts quotes around the bare words that Python writes and JSON forbids.
std::string with_nonfinite_quoted(std::string_view text) {
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text.front() == '\\' ? 2 : 1;
    bool bare = false;
    if (text.front() == '"') in_string = !in_string;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity", "nan", "inf", "-inf"}) {
      if (in_string || !text.starts_with(word)) continue;
      bare = true;
      length = word.size();
    }
    const std::string_view piece = text.substr(0, length);
    strict.append(bare ? "\"" : "").append(piece).append(bare ? "\"" : "");
    text.remove_prefix(piece.size());
  }
  return strict;
}

// nlohmann's reader takes five times as long over a million numbers.
class NumberFinder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, NumberFinder> {
 public:
  explicit NumberFinder(const NumberSink& sink) : sink_(sink) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): these are RapidJSON's.
  bool Null() { return take(std::nullopt); }
  // Numbers come as text too.
  bool String(const char* text, std::size_t length, bool /*copy*/) {
    const auto value = whole_number_in({text, length});
    return !value || take(value);
  }
  bool StartObject() {
    if (!prefixes_.empty()) name_ += '.';
    prefixes_.push_back(name_.size());
    return true;
  }
  bool Key(const char* text, std::size_t length, bool /*copy*/) {
    name_.resize(prefixes_.back());
    name_.append(text, length);
    return true;
  }
  bool EndObject(std::size_t /*members*/) {
    prefixes_.pop_back();
    return true;
  }
  bool StartArray() { return ++lists_ > 0; }
  bool EndArray(std::size_t /*items*/) { return lists_-- > 0; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  bool take(std::optional<double> value) {
    if (lists_ == 0) sink_(name_, value);
    return true;
  }

  const NumberSink& sink_;
  std::string name_;
  std::vector<std::size_t> prefixes_;  // How much of the name each open object gives.
  int lists_ = 0;
};

}  // namespace

bool read_json_numbers(std::string_view text, const NumberSink& sink) {
  if (!text.starts_with('{')) return false;
  std::string strict;
  for (const std::string_view word : {"NaN", "Inf", "nan", "inf"}) {
    if (!strict.empty() || text.find(word) == std::string_view::npos) continue;
    strict = with_nonfinite_quoted(text);
    text = strict;
  }
  NumberFinder finder(sink);
  rapidjson::MemoryStream input(text.data(), text.size());
  // Without recursion, so that no depth of brackets can overflow the stack.
  constexpr unsigned kHow = rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
  return !rapidjson::Reader().Parse<kHow>(input, finder).IsError();
}

[[gnu::flatten]] std::optional<double> whole_number_in(std::string_view text, char decimal_point) {
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto result = fast_float::from_chars_advanced(
      std::to_address(text.begin()), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_point));
  return !text.empty() && result.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace nanwatch
