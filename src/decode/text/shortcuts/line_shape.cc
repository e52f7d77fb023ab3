#include "decode/text/shortcuts/line_shape.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace nanwatch {
namespace {

// The compiler makes each operation on these one instruction, on any processor with vectors.
using Bytes [[gnu::vector_size(16)]] = unsigned char;
using Halves [[gnu::vector_size(16)]] = std::uint64_t;

// The 16 bytes at `at`.
Bytes bytes_at(const char* at) {
  Bytes bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

template <typename ByteOrBytes>
ByteOrBytes with_digits_as_zero(ByteOrBytes bytes) {
  return static_cast<ByteOrBytes>(bytes - '0') < 10 ? static_cast<unsigned char>('0') : bytes;
}

char zeroed(char byte) { return static_cast<char>(with_digits_as_zero<unsigned char>(byte)); }

}  // namespace

std::string shape_of(std::string_view text) {
  std::string shape(text);
  std::ranges::transform(shape, shape.begin(), zeroed);
  return shape;
}

bool starts_with_shape(std::string_view line, std::string_view shape) {
  if (line.size() < shape.size()) return false;
  if (shape.size() < sizeof(Bytes))
    return std::ranges::equal(line.substr(0, shape.size()), shape, {}, zeroed);
  // A digit is up to 9 above the shape's 0, and any other byte is the shape's.
  const auto excess = [&](std::size_t at) {
    const Bytes usual = bytes_at(&shape[at]);
    const Bytes above = bytes_at(&line[at]) - usual;
    const Bytes allowed = (usual == '0') & 9;
    return (above > allowed ? above : allowed) ^ allowed;
  };
  const std::size_t last = shape.size() - sizeof(Bytes);
  Bytes any = excess(last);
  for (std::size_t at = 0; at < last; at += sizeof(Bytes)) any |= excess(at);
  const auto halves = reinterpret_cast<Halves>(any);
  return (halves[0] | halves[1]) == 0;
}

std::size_t hash_of_shape(std::string_view line) {
  std::array<char, kLongestShapedLine> shape;
  std::size_t at = 0;
  for (; at + sizeof(Bytes) <= line.size(); at += sizeof(Bytes)) {
    const Bytes bytes = with_digits_as_zero(bytes_at(&line[at]));
    std::memcpy(&shape[at], &bytes, sizeof bytes);
  }
  std::ranges::transform(line.substr(at), shape.begin() + at, zeroed);
  return std::hash<std::string_view>()({shape.data(), line.size()});
}

}  // namespace nanwatch
