#include "util/saved_bytes.h"

#include <bit>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>

#include "util/error.h"

namespace nanwatch::saved {
namespace {

// The high three bits of a value's first byte.
enum Type : std::uint8_t { kPositive = 0, kNegative = 1, kText = 3 };
// Whole first bytes.
enum First : std::uint8_t {
  kList = 0x9F,
  kEmptyObject = 0xA0,
  kObject = 0xBF,
  kFalse = 0xF4,
  kTrue = 0xF5,
  kNull = 0xF6,
  kFloat = 0xFA,
  kDouble = 0xFB,
  kEnd = 0xFF
};

void expect(bool holds, std::string_view what) {
  if (!holds) throw Error("{} is missing", what);
}

}  // namespace

void Writer::put_bytes(std::uint8_t first, std::uint64_t rest, int count) {
  bytes += static_cast<char>(first);
  while (count-- > 0) bytes += static_cast<char>(rest >> 8 * count);
}

void Writer::put_head(std::uint8_t type, std::uint64_t number) {
  if (number < 24) return put_bytes(type << 5 | number, 0, 0);
  const int size = number >> 8 == 0 ? 0 : number >> 16 == 0 ? 1 : number >> 32 == 0 ? 2 : 3;
  put_bytes(type << 5 | (24 + size), number, 1 << size);
}

void Writer::put(bool value) { put_bytes(value ? kTrue : kFalse, 0, 0); }

void Writer::put(std::uint64_t value) { put_head(kPositive, value); }

void Writer::put(std::int64_t value) {
  value < 0 ? put_head(kNegative, -1 - value) : put_head(kPositive, value);
}

void Writer::put(double value) {
  if (std::abs(value) <= FLT_MAX && static_cast<float>(value) == value)
    return put_bytes(kFloat, std::bit_cast<std::uint32_t>(static_cast<float>(value)), 4);
  put_bytes(kDouble, std::bit_cast<std::uint64_t>(value), 8);
}

void Writer::put(std::string_view value) {
  put_head(kText, value.size());
  bytes += value;
}

void Writer::put_tree(const Json& tree) {
  if (tree.is_structured()) {
    tree.is_object() ? begin_object() : begin_list();
    for (auto item = tree.begin(); item != tree.end(); ++item) {
      if (tree.is_object()) put(std::string_view(item.key()));
      put_tree(*item);
    }
    return end();
  }
  if (tree.is_string()) return put(std::string_view(tree.get_ref<const std::string&>()));
  if (tree.is_boolean()) return put(tree.get<bool>());
  if (tree.is_number_float()) return put(tree.get<double>());
  if (tree.is_number_unsigned()) return put(tree.get<std::uint64_t>());
  if (tree.is_number()) return put(tree.get<std::int64_t>());
  put_bytes(kNull, 0, 0);
}

std::string_view Reader::take(std::uint64_t count) {
  expect(count <= rest_.size(), "the end");
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

Reader::Head Reader::head() {
  const auto first = static_cast<std::uint8_t>(take(1)[0]);
  const unsigned low = first & 0x1FU;
  if (low < 24 || low > 27) return {first, low};
  std::uint64_t number = 0;
  for (const unsigned char byte : take(1U << (low - 24))) number = number << 8 | byte;
  return {first, number};
}

void Reader::get(bool& value) {
  const std::uint8_t first = head().first;
  expect(first == kTrue || first == kFalse, "a truth value");
  value = first == kTrue;
}

void Reader::get(std::uint64_t& value) {
  const auto [first, number] = head();
  expect(first >> 5 <= kNegative, "a whole number");
  value = first >> 5 == kNegative ? ~number : number;
}

void Reader::get(std::int64_t& value) {
  std::uint64_t bits = 0;
  get(bits);
  value = static_cast<std::int64_t>(bits);
}

void Reader::get(double& value) {
  const auto [first, number] = head();
  if (first == kDouble) {
    value = std::bit_cast<double>(number);
  } else if (first == kFloat) {
    value = std::bit_cast<float>(static_cast<std::uint32_t>(number));
  } else {
    expect(first >> 5 <= kNegative, "a number");
    value =
        first >> 5 == kNegative ? -1 - static_cast<double>(number) : static_cast<double>(number);
  }
}

std::string_view Reader::text() {
  const auto [first, length] = head();
  expect(first >> 5 == kText, "a text");
  return take(length);
}

bool Reader::begin() {
  const std::uint8_t first = head().first;
  if (first == kEmptyObject || first == kNull) return false;
  expect(first == kList || first == kObject, "a list or an object");
  return more();
}

bool Reader::more() {
  if (!rest_.starts_with(static_cast<char>(kEnd))) return true;
  rest_.remove_prefix(1);
  return false;
}

std::string_view Reader::whole_value() {
  const std::string_view from = rest_;
  std::int64_t depth = 0;
  do {
    const auto [first, number] = head();
    if (first >> 5 == kText) take(number);
    if (first == kList || first == kObject) ++depth;
    if (first == kEnd) expect(depth-- > 0, "a value");
  } while (depth > 0);
  return from.substr(0, from.size() - rest_.size());
}

void Reader::expect_end() const { expect(rest_.empty(), "the end"); }

}  // namespace nanwatch::saved
