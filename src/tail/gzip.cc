#include "tail/gzip.h"

#include <zlib.h>

#include "util/error.h"

namespace nanwatch {

GzipReader::GzipReader() : stream_(std::make_unique<z_stream>()), input_(65536) {
  constexpr int kGzipWrapper = 16;
  if (inflateInit2(stream_.get(), MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
}

GzipReader::~GzipReader() { inflateEnd(stream_.get()); }

std::size_t GzipReader::read(OpenFile& file, std::span<char> text) {
  if (bytes_out_ > kFreeBytes && bytes_out_ > bytes_in_ * kMaxRatio) {
    throw Error("it expands more than {} times, which no log does; if it is one, pipe it from zcat",
                kMaxRatio);
  }
  stream_->next_out = reinterpret_cast<Bytef*>(text.data());
  stream_->avail_out = text.size();
  while (stream_->avail_out == text.size()) {
    if (stream_->avail_in == 0) {
      stream_->avail_in = file.read_at(bytes_in_, input_);
      stream_->next_in = reinterpret_cast<Bytef*>(input_.data());
      bytes_in_ += stream_->avail_in;
      if (stream_->avail_in == 0 && between_members_) return 0;
    }
    const int result = inflate(stream_.get(), Z_NO_FLUSH);
    between_members_ = result == Z_STREAM_END;
    if (between_members_) {
      inflateReset(stream_.get());
    } else if (result != Z_OK && stream_->avail_out == text.size()) {
      throw Error("the gzip data {}", result == Z_BUF_ERROR ? "ends early" : "is corrupt");
    }
  }
  const std::size_t count = text.size() - stream_->avail_out;
  bytes_out_ += static_cast<std::int64_t>(count);
  return count;
}

}  // namespace nanwatch
