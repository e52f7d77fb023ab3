#include "tail/text_stream.h"

#include <fmt/core.h>

#include <iterator>
#include <utility>

#include "util/error.h"

namespace nanwatch {

void TextStream::feed(std::string_view bytes) {
  input_ += bytes;
  bytes_in_ += std::ssize(bytes);
}

std::size_t TextStream::read(std::span<char> text) {
  std::size_t count = convert(text);
  while (count == 0 && unpack()) count = convert(text);
  if (count == 0 && !encoding_ && (ended_ || !damage_.empty())) {
    encoding_ = encoding_of(unpacked_);
    count = convert(text);
  }
  if (count == 0 && !damage_.empty()) throw Error("{}", damage_);
  if (count == 0 && ended_ && decompressor_)
    throw Error("the {} data ends early", (*compression_)->name);
  bytes_out_ += static_cast<std::int64_t>(count);
  return count;
}

std::size_t TextStream::convert(std::span<char> text) {
  if (!encoding_ && has_signature(unpacked_)) encoding_ = encoding_of(unpacked_);
  if (!encoding_) return 0;
  std::string_view rest = std::string_view(unpacked_).substr(converted_);
  std::size_t count = 0;
  if (*encoding_ == Encoding::kUtf8) {
    count = rest.copy(text.data(), text.size());
    rest.remove_prefix(count);
  } else {
    count = convert_utf16(*encoding_, rest, text);
  }
  converted_ = unpacked_.size() - rest.size();
  return count;
}

// Adds to `unpacked_`. False when there is nothing to add.
bool TextStream::unpack() {
  constexpr std::size_t kPieceBytes = std::size_t{128} * 1024;
  if (!compression_ && (ended_ || has_signature(input_))) compression_ = compression_of(input_);
  if (!compression_ || !damage_.empty()) return false;
  unpacked_.erase(0, std::exchange(converted_, 0));
  const std::size_t before = unpacked_.size();
  if (*compression_ == nullptr) {
    unpacked_ += input_;
    input_.clear();
  } else if (bytes_unpacked_ > kFreeBytes && bytes_unpacked_ > bytes_in_ * kMaxRatio) {
    damage_ = fmt::format(
        "it expands more than {} times, which no log does; if it is one, pipe it from `{} -dc`",
        kMaxRatio, (*compression_)->name);
  } else {
    unpacked_.resize(before + kPieceBytes);
    std::span<char> input(input_);
    std::span<char> room = std::span(unpacked_).last(kPieceBytes);
    decompress(input, room);
    input_.erase(0, input_.size() - input.size());
    unpacked_.resize(unpacked_.size() - room.size());
  }
  bytes_unpacked_ += static_cast<std::int64_t>(unpacked_.size() - before);
  return unpacked_.size() > before;
}

void TextStream::decompress(std::span<char>& input, std::span<char>& room) {
  using State = Decompressor::State;
  const Compression& format = **compression_;
  if (format.start == nullptr) {
    damage_ = fmt::format("it is compressed with {0}; pipe it from `{0} -dc`", format.name);
  }
  while (!room.empty() && damage_.empty()) {
    if (!decompressor_) {
      // Streams may be padded with NULs.
      while (!input.empty() && input.front() == '\0') input = input.subspan(1);
      if (input.empty()) return;
      decompressor_ = format.start();
    }
    const std::size_t before = input.size() + room.size();
    const State state = decompressor_->step(input, room);
    if (state == State::kGoingOn && input.size() + room.size() == before) return;
    if (state == State::kEnded) decompressor_.reset();
    if (state == State::kCorrupt) damage_ = fmt::format("the {} data is corrupt", format.name);
    if (state == State::kTooLarge)
      damage_ = fmt::format("the {} data needs a window of over 128 MiB", format.name);
  }
}

}  // namespace nanwatch
