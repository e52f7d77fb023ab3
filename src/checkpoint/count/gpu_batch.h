#pragma once

// How data is cut up for the GPU. The kernel and its host side add only CUDA calls to this file,
// so the tests cover the arithmetic on machines without a GPU. C++17, for nvcc.

#include <algorithm>
#include <vector>

#include "checkpoint/count/element.h"

namespace nanwatch {

constexpr std::size_t kVectorBytes = 16;  // The widest load of one GPU thread.
constexpr std::size_t kTileBytes = std::size_t{32} * 1024;
constexpr unsigned kThreadsPerTile = 256;

// The part of a batch that one block of threads counts. It lies within one tensor.
struct Tile {
  FloatFormat format;
  std::uint32_t offset;  // A multiple of kVectorBytes.
  std::uint32_t size;
};

struct ThreadShare {
  const unsigned char* batch;
  Tile tile;
  unsigned thread;

  // Neighbouring threads load neighbouring vectors. Thread 0 also takes the bytes left over.
  template <typename Word, int kWords>
  [[nodiscard]] NANWATCH_HOST_DEVICE Counts run() const {
    constexpr std::size_t kWordsPerVector = kVectorBytes / sizeof(Word);
    const unsigned char* bytes = batch + tile.offset;
    const std::size_t body = tile.size - tile.size % kVectorBytes;
    Counts counts;
    for (std::size_t at = thread * kVectorBytes; at < body; at += kThreadsPerTile * kVectorBytes) {
      alignas(kVectorBytes) Word words[kWordsPerVector];
      memcpy(words, __builtin_assume_aligned(bytes + at, kVectorBytes), kVectorBytes);
      for (std::size_t i = 0; i < kWordsPerVector; i += kWords) {
        count_element<Word, kWords>(words + i, tile.format, counts);
      }
    }
    if (thread == 0) {
      count_elements<Word, kWords>(bytes + body, tile.size - body, tile.format, counts);
    }
    return counts;
  }
};

// What one of a tile's kThreadsPerTile threads finds. `batch` is aligned to kVectorBytes.
NANWATCH_HOST_DEVICE inline Counts count_thread_share(const unsigned char* batch, const Tile& tile,
                                                      unsigned thread) {
  return with_element_type(tile.format, ThreadShare{batch, tile, thread});
}

// The contents of one buffer. Many small tensors share a batch, and so one copy and one launch.
class GpuBatch {
 public:
  static constexpr std::size_t kBytes = std::size_t{4} << 20;
  static constexpr std::size_t kMaxTiles = 2048;

  [[nodiscard]] std::size_t used() const { return used_; }
  // The most that add() can take; 0 when the batch is full.
  [[nodiscard]] std::size_t room() const {
    return std::min(kBytes - used_, (kMaxTiles - tiles_.size()) * kTileBytes);
  }
  [[nodiscard]] const std::vector<Tile>& tiles() const { return tiles_; }

  // Takes the `size` bytes that were put at used().
  void add(std::size_t size, const FloatFormat& format, Counts& counts) {
    for (std::size_t at = 0; at < size; at += kTileBytes) {
      tiles_.push_back({format, static_cast<std::uint32_t>(used_ + at),
                        static_cast<std::uint32_t>(std::min(kTileBytes, size - at))});
      owners_.push_back(&counts);
    }
    used_ += (size + kVectorBytes - 1) / kVectorBytes * kVectorBytes;
  }

  // Credits each tile's result to the counts given to add(), and empties the batch.
  void deliver(const Counts* results) {
    for (std::size_t i = 0; i < owners_.size(); ++i) owners_[i]->add(results[i]);
    tiles_.clear();
    owners_.clear();
    used_ = 0;
  }

 private:
  std::size_t used_ = 0;
  std::vector<Tile> tiles_;
  std::vector<Counts*> owners_;
};

}  // namespace nanwatch
