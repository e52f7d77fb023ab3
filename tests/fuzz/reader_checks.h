#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>

#include "checkpoint/formats/layout.h"
#include "util/error.h"

namespace nanwatch {

inline MemorySource source_of(const std::uint8_t* data, std::size_t size) {
  return MemorySource({reinterpret_cast<const char*>(data), size});
}

// A reader may refuse its input with an Error. What it accepts must be safe to count: each view
// lies within its storage, and both ends of it can be read.
template <typename Read>
void check_reader(ByteSource& file, const Read& read) {
  try {
    for (const TensorLayout& tensor : read(file).tensors) {
      const std::size_t width = tensor.dtype->format.element_bytes();
      for (const TensorPiece& piece : tensor.pieces) {
        if (!piece.archived && piece.view.end() > piece.storage.size / width) std::abort();
        if (!piece.file.empty()) continue;
        const auto storage = open_extent(file, piece.storage);
        ViewReader reader(*storage, piece.view, width);
        std::array<unsigned char, 1024> buffer{};
        const std::uint64_t count = std::min<std::uint64_t>(piece.view.elements(), 64);
        reader.read(0, count, buffer.data());
        reader.read(piece.view.elements() - count, count, buffer.data());
      }
    }
  } catch (const Error&) {
    return;
  }
}

}  // namespace nanwatch
