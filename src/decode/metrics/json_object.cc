#include "decode/metrics/json_object.h"

#include <fast_float/fast_float.h>

#include <memory>
#include <nlohmann/json.hpp>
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

class NumberFinder final : public nlohmann::json::json_sax_t {
 public:
  explicit NumberFinder(const NumberSink& sink) : sink_(sink) {}

  bool null() override { return take(std::nullopt); }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override { return take(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return take(static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return take(value); }
  bool string(string_t& text) override {
    const auto value = whole_number_in(text);
    return !value || take(value);
  }
  bool start_object(std::size_t /*size*/) override {
    if (!prefixes_.empty()) name_ += '.';
    prefixes_.push_back(name_.size());
    return true;
  }
  bool key(string_t& text) override {
    name_.resize(prefixes_.back());
    name_ += text;
    return true;
  }
  bool end_object() override {
    prefixes_.pop_back();
    return true;
  }
  bool start_array(std::size_t /*size*/) override { return ++lists_ > 0; }
  bool end_array() override { return lists_-- > 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*problem*/) override {
    return false;
  }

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
  return nlohmann::json::sax_parse<const char*, nlohmann::json::json_sax_t>(
      text.data(), text.data() + text.size(), &finder);
}

std::optional<double> whole_number_in(std::string_view text, char decimal_point) {
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto result = fast_float::from_chars_advanced(
      std::to_address(text.begin()), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_point));
  return !text.empty() && result.ptr == end ? std::optional(value) : std::nullopt;
}

}  // namespace nanwatch
