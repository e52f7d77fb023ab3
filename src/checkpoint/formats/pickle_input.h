#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

#include "checkpoint/formats/pickle.h"
#include "util/error.h"

namespace nanwatch {

constexpr std::size_t kMaxPickleText = 1024;

// Buffered and forward-only, so that arrays embedded in a pickle are skipped rather than loaded.
class PickleInput {
 public:
  PickleInput(ByteSource& source, std::uint64_t offset)
      : source_(source), start_(offset), buffer_offset_(offset) {}

  [[nodiscard]] std::uint64_t position() const { return buffer_offset_ + used_; }

  unsigned char byte() {
    if (used_ == buffer_.size()) refill(position());
    return buffer_[used_++];
  }

  std::uint64_t number(int bytes) {
    std::uint64_t value = 0;
    for (int i = 0; i < bytes; ++i) value |= std::uint64_t{byte()} << (8 * i);
    return value;
  }

  std::string text(std::uint64_t length) {
    std::string kept(std::min<std::uint64_t>(length, kMaxPickleText), '\0');
    for (char& letter : kept) letter = static_cast<char>(byte());
    skip(length - kept.size());
    return kept;
  }

  // Cut as text() is.
  std::string line() {
    std::string kept;
    for (unsigned char letter = byte(); letter != '\n'; letter = byte()) {
      if (kept.size() < kMaxPickleText) kept += static_cast<char>(letter);
    }
    return kept;
  }

  // "01" is True, and a long ends in "L". Empty for a number that is too large to matter.
  std::optional<std::int64_t> decimal_line() {
    const std::string digits = line();
    std::int64_t value = 0;
    const std::errc error = std::from_chars(digits.data(), digits.data() + digits.size(), value).ec;
    if (error == std::errc::invalid_argument) {
      throw Error("corrupt pickle: a number is missing before byte {}", position());
    }
    return error == std::errc() ? std::optional(value) : std::nullopt;
  }

  void skip(std::uint64_t length) {
    if (length <= buffer_.size() - used_) {
      used_ += length;
    } else {
      refill(checked_add(position(), length));
    }
  }

 private:
  void refill(std::uint64_t offset) {
    if (offset >= source_.size()) throw Error("truncated or corrupt: the pickle has no end");
    if (offset - start_ > kMaxPickleBytes) throw Error("the pickle is over the limit of 1 GiB");
    buffer_ = source_.text(offset, std::min<std::uint64_t>(65536, source_.size() - offset));
    buffer_offset_ = offset;
    used_ = 0;
  }

  ByteSource& source_;
  std::uint64_t start_;
  std::uint64_t buffer_offset_;
  std::string buffer_;
  std::size_t used_ = 0;
};

}  // namespace nanwatch
