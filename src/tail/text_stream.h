#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tail/compression.h"
#include "tail/encoding.h"

namespace nanwatch {

// Turns a log's bytes, from the first on and in any pieces, into UTF-8 text, whatever their
// compression and encoding. It does no I/O.
class TextStream {
 public:
  // Text that has shrunk more than this, once past kFreeBytes, is a bomb and not a log.
  static constexpr std::int64_t kMaxRatio = 400;
  static constexpr std::int64_t kFreeBytes = 32 << 20;

  // Call one of these when read() has returned 0.
  void feed(std::string_view bytes);
  void end() { ended_ = true; }

  // Returns 0 when it needs more bytes, or has ended. Throws Error for a corrupt or unfinished
  // stream, but only after all the text before the damage has been returned.
  [[nodiscard]] std::size_t read(std::span<char> text);

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] std::int64_t bytes_in() const { return bytes_in_; }
  [[nodiscard]] std::int64_t bytes_out() const { return bytes_out_; }

 private:
  [[nodiscard]] std::size_t convert(std::span<char> text);
  [[nodiscard]] bool unpack();
  void decompress(std::span<char>& input, std::span<char>& room);

  std::string input_;
  std::string unpacked_;
  std::size_t converted_ = 0;                      // Of `unpacked_`.
  std::optional<const Compression*> compression_;  // Empty until the first bytes have come.
  std::optional<Encoding> encoding_;
  std::unique_ptr<Decompressor> decompressor_;  // Null between streams.
  std::string damage_;
  std::int64_t bytes_in_ = 0;
  std::int64_t bytes_unpacked_ = 0;
  std::int64_t bytes_out_ = 0;
  bool ended_ = false;
};

}  // namespace nanwatch
