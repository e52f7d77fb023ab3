#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "util/fd.h"

namespace nanwatch {

// Bytes to read at any offset. Files are read, never mapped: a trainer may truncate one at any
// moment, which would kill a process that had mapped it.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  // Both give all `count` bytes or throw.
  void read(std::uint64_t offset, void* to, std::size_t count);
  [[nodiscard]] std::string text(std::uint64_t offset, std::size_t count);

 private:
  virtual void read_within(std::uint64_t offset, void* to, std::size_t count) = 0;
};

class FileSource final : public ByteSource {
 public:
  // Throws unless `path` is a regular file. The message does not repeat the path.
  explicit FileSource(const std::string& path);
  [[nodiscard]] std::uint64_t size() const override { return size_; }

 private:
  void read_within(std::uint64_t offset, void* to, std::size_t count) override;

  Fd fd_;
  std::uint64_t size_ = 0;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }

 private:
  void read_within(std::uint64_t offset, void* to, std::size_t count) override;

  std::string bytes_;
};

// A stretch of a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  // After inflating.
  bool deflated = false;
};

// Throws unless a file of `file_size` bytes can hold `extent`.
void check_fits(const Extent& extent, std::uint64_t file_size);

// `extent` of `file`, which must outlive the result. A deflated one can only be read forwards.
[[nodiscard]] std::unique_ptr<ByteSource> open_extent(ByteSource& file, const Extent& extent);

// The unsigned little-endian number in up to 8 bytes.
[[nodiscard]] std::uint64_t little_endian(std::string_view bytes);

// Arithmetic on numbers from a file. Both throw on overflow.
[[nodiscard]] std::uint64_t checked_add(std::uint64_t a, std::uint64_t b);
[[nodiscard]] std::uint64_t checked_multiply(std::uint64_t a, std::uint64_t b);

}  // namespace nanwatch
