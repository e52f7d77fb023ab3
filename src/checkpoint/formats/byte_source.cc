#include "checkpoint/formats/byte_source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "util/error.h"

namespace nanwatch {
namespace {

class Slice final : public ByteSource {
 public:
  Slice(ByteSource& file, const Extent& extent) : file_(file), extent_(extent) {}
  [[nodiscard]] std::uint64_t size() const override { return extent_.size; }

 private:
  void read_within(std::uint64_t offset, void* to, std::size_t count) override {
    file_.read(extent_.offset + offset, to, count);
  }

  ByteSource& file_;
  Extent extent_;
};

// libarchive could inflate a member too, but only after walking every header before it.
class Inflater final : public ByteSource {
 public:
  Inflater(ByteSource& file, const Extent& extent)
      : file_(file), size_(extent.size), next_input_(extent.offset) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() override { inflateEnd(&stream_); }

  [[nodiscard]] std::uint64_t size() const override { return size_; }

 private:
  void read_within(std::uint64_t offset, void* to, std::size_t count) override {
    if (offset < position_) throw Error("a compressed zip member cannot be read backwards");
    while (position_ < offset) {
      produce(skipped_.data(), std::min<std::uint64_t>(skipped_.size(), offset - position_));
    }
    produce(to, count);
  }

  void produce(void* to, std::size_t count) {
    stream_.next_out = static_cast<Bytef*>(to);
    stream_.avail_out = count;
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        stream_.avail_in = std::min<std::uint64_t>(input_.size(), file_.size() - next_input_);
        stream_.next_in = input_.data();
        file_.read(next_input_, input_.data(), stream_.avail_in);
        next_input_ += stream_.avail_in;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out > 0)) {
        throw Error("a compressed zip member is corrupt");
      }
    }
    position_ += count;
  }

  ByteSource& file_;
  std::uint64_t size_;
  std::uint64_t next_input_;
  std::uint64_t position_ = 0;
  z_stream stream_{};
  std::array<Bytef, 32768> input_{};
  std::array<Bytef, 32768> skipped_{};
};

}  // namespace

void ByteSource::read(std::uint64_t offset, void* to, std::size_t count) {
  check_fits({offset, count}, size());
  if (count > 0) read_within(offset, to, count);
}

std::string ByteSource::text(std::uint64_t offset, std::size_t count) {
  check_fits({offset, count}, size());
  std::string bytes(count, '\0');
  read(offset, bytes.data(), count);
  return bytes;
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
FileSource::FileSource(const std::string& path)
    : fd_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!fd_ || ::fstat(fd_.get(), &status) != 0) throw Error("cannot open: {}", errno_text());
  if (!S_ISREG(status.st_mode)) throw Error("not a regular file");
  size_ = status.st_size;
}

void FileSource::read_within(std::uint64_t offset, void* to, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = ::pread(fd_.get(), static_cast<char*>(to) + done, count - done,
                                static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error("cannot read: {}", errno_text());
    if (got == 0) throw Error("the file shrank while it was read");
    done += got;
  }
}

void MemorySource::read_within(std::uint64_t offset, void* to, std::size_t count) {
  std::memcpy(to, bytes_.data() + offset, count);
}

void check_fits(const Extent& extent, std::uint64_t file_size) {
  constexpr std::uint64_t kBestDeflateRatio = 1032;
  const std::uint64_t stored = extent.deflated ? extent.size / kBestDeflateRatio : extent.size;
  const std::uint64_t end = checked_add(extent.offset, stored);
  if (end > file_size) {
    throw Error("truncated or still being written: {} bytes where {} are needed", file_size, end);
  }
}

std::unique_ptr<ByteSource> open_extent(ByteSource& file, const Extent& extent) {
  check_fits(extent, file.size());
  if (extent.deflated) return std::make_unique<Inflater>(file, extent);
  return std::make_unique<Slice>(file, extent);
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    value = value << 8 | static_cast<unsigned char>(bytes[i]);
  }
  return value;
}

std::uint64_t checked_add(std::uint64_t a, std::uint64_t b) {
  if (__builtin_add_overflow(a, b, &a)) throw Error("corrupt: an offset is impossibly large");
  return a;
}

std::uint64_t checked_multiply(std::uint64_t a, std::uint64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) throw Error("corrupt: a size is impossibly large");
  return a;
}

}  // namespace nanwatch
