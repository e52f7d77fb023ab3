#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tail/file_system.h"

struct z_stream_s;

namespace nanwatch {

// Decodes a gzip file piece by piece, holding no descriptor between pieces.
class GzipReader {
 public:
  // Text that has shrunk more than this, once past kFreeBytes, is a bomb and not a log.
  static constexpr std::int64_t kMaxRatio = 400;
  static constexpr std::int64_t kFreeBytes = 32 << 20;

  GzipReader();
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader();

  // Returns 0 at the end. Throws Error for a corrupt or unfinished file, but only after all the
  // text before the damage has been returned.
  [[nodiscard]] std::size_t read(OpenFile& file, std::span<char> text);

  [[nodiscard]] std::int64_t bytes_in() const { return bytes_in_; }
  [[nodiscard]] std::int64_t bytes_out() const { return bytes_out_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::vector<char> input_;
  std::int64_t bytes_in_ = 0;
  std::int64_t bytes_out_ = 0;
  bool between_members_ = false;
};

}  // namespace nanwatch
