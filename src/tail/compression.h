#pragma once

#include <memory>
#include <span>
#include <string_view>

// The compression formats of logs. Each is decoded by its own library's streaming call, because
// libarchive drops the last 64 KiB of text before any damage, which is where a dead job's NaN is.
namespace nanwatch {

// Decodes one stream. A file may hold several, one after the other.
class Decompressor {
 public:
  enum class State { kGoingOn, kEnded, kCorrupt, kTooLarge };

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Takes what it used off the front of `input`, and what it filled off the front of `room`.
  [[nodiscard]] virtual State step(std::span<char>& input, std::span<char>& room) = 0;
};

struct Compression {
  std::string_view name;
  std::string_view suffix;
  std::string_view magic;
  std::unique_ptr<Decompressor> (*start)();  // Null for a format that is only recognised.
};

// The format of a file that starts with these bytes. Null for one that is not compressed.
[[nodiscard]] const Compression* compression_of(std::string_view start);

// "train.log.2" for "train.log.2.zst". Any other name is returned whole.
[[nodiscard]] std::string_view uncompressed_name(std::string_view path);

}  // namespace nanwatch
