#include "store/snapshot_bytes.h"

#include <zstd.h>

#include "util/error.h"

namespace nanwatch {
namespace {

constexpr int kQuickLevel = -1;

std::size_t zstd_size(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw Error("saving a log's state: {}", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

void SnapshotBytes::add_piece(std::string_view piece) {
  std::string room(ZSTD_compressBound(piece.size()), '\0');
  compressed_.emplace_back(
      room, 0,
      zstd_size(ZSTD_compress(room.data(), room.size(), piece.data(), piece.size(), kQuickLevel)));
}

void SnapshotBytes::for_each_piece(const std::function<void(std::string_view)>& take) const {
  std::string piece;
  for (const std::string& each : compressed_) {
    piece.resize(ZSTD_getFrameContentSize(each.data(), each.size()));
    take({piece.data(),
          zstd_size(ZSTD_decompress(piece.data(), piece.size(), each.data(), each.size()))});
  }
  take(end);
}

std::string SnapshotBytes::whole() const {
  std::string bytes;
  for_each_piece([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::size_t SnapshotBytes::room_taken() const {
  std::size_t bytes = end.capacity();
  for (const std::string& each : compressed_) bytes += each.size();
  return bytes;
}

}  // namespace nanwatch
