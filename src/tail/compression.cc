#include "tail/compression.h"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <array>
#include <cstdint>
#include <new>

namespace nanwatch {
namespace {

// zlib, liblzma and libbz2 give their streams the same four fields.
template <typename Stream, typename Call>
auto pump(Stream& stream, std::span<char>& input, std::span<char>& room, Call call) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(room.data());
  stream.avail_out = room.size();
  const auto result = call();
  input = input.last(stream.avail_in);
  room = room.last(stream.avail_out);
  return result;
}

class Gzip : public Decompressor {
 public:
  Gzip() {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  State step(std::span<char>& input, std::span<char>& room) override {
    const int result = pump(stream_, input, room, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    if (result == Z_STREAM_END) return State::kEnded;
    return result == Z_OK || result == Z_BUF_ERROR ? State::kGoingOn : State::kCorrupt;
  }

 private:
  z_stream stream_{};
};

class Xz : public Decompressor {
 public:
  Xz() {
    // The header chooses the window. This admits 128 MiB, as libzstd does by default.
    constexpr std::uint64_t kMostMemory = 130 << 20;
    if (lzma_stream_decoder(&stream_, kMostMemory, 0) != LZMA_OK) throw std::bad_alloc();
  }
  ~Xz() override { lzma_end(&stream_); }

  State step(std::span<char>& input, std::span<char>& room) override {
    const auto result = pump(stream_, input, room, [&] { return lzma_code(&stream_, LZMA_RUN); });
    if (result == LZMA_STREAM_END) return State::kEnded;
    if (result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR) return State::kTooLarge;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? State::kGoingOn : State::kCorrupt;
  }

 private:
  lzma_stream stream_ = LZMA_STREAM_INIT;
};

class Bzip2 : public Decompressor {
 public:
  Bzip2() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }

  State step(std::span<char>& input, std::span<char>& room) override {
    const int result = pump(stream_, input, room, [&] { return BZ2_bzDecompress(&stream_); });
    if (result == BZ_STREAM_END) return State::kEnded;
    return result == BZ_OK ? State::kGoingOn : State::kCorrupt;
  }

 private:
  bz_stream stream_{};
};

class Zstd : public Decompressor {
 public:
  Zstd() {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }

  // A call that fails does not say what it wrote, so each is given no more than the next block.
  State step(std::span<char>& input, std::span<char>& room) override {
    ZSTD_inBuffer in{input.data(), input.size() < wanted_ ? input.size() : wanted_, 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    wanted_ = ZSTD_decompressStream(stream_, &out, &in);
    input = input.subspan(in.pos);
    room = room.subspan(out.pos);
    if (ZSTD_isError(wanted_) == 0) return wanted_ == 0 ? State::kEnded : State::kGoingOn;
    return ZSTD_getErrorCode(wanted_) == ZSTD_error_frameParameter_windowTooLarge ? State::kTooLarge
                                                                                  : State::kCorrupt;
  }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
  std::size_t wanted_ = 1;
};

template <typename Format>
std::unique_ptr<Decompressor> start_stream() {
  return std::make_unique<Format>();
}

constexpr std::array kCompressions = {
    Compression{"gzip", ".gz", "\x1f\x8b", start_stream<Gzip>},
    Compression{"zstd", ".zst", "\x28\xb5\x2f\xfd", start_stream<Zstd>},
    // pzstd starts with a skippable frame.
    Compression{"zstd", ".zstd", "\x50\x2a\x4d\x18", start_stream<Zstd>},
    Compression{"xz", ".xz", "\xfd\x37\x7a\x58", start_stream<Xz>},
    Compression{"bzip2", ".bz2", "BZh", start_stream<Bzip2>},
    Compression{"lz4", ".lz4", "\x04\x22\x4d\x18", nullptr},
    Compression{"lzip", ".lz", "LZIP", nullptr}, Compression{"lzop", ".lzo", "\x89LZO", nullptr},
    Compression{"compress", ".Z", "\x1f\x9d", nullptr}};

}  // namespace

const Compression* compression_of(std::string_view start) {
  for (const Compression& compression : kCompressions) {
    if (start.starts_with(compression.magic)) return &compression;
  }
  return nullptr;
}

std::string_view uncompressed_name(std::string_view path) {
  for (const Compression& compression : kCompressions) {
    if (path.ends_with(compression.suffix))
      return path.substr(0, path.size() - compression.suffix.size());
  }
  return path;
}

}  // namespace nanwatch
