#pragma once

// What counts as NaN and Inf, decided from the bits alone. The CUDA kernel compiles this file too,
// so it is C++17, as is what it includes.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "checkpoint/formats/float_format.h"

namespace nanwatch {

template <typename Word, int kWords>
NANWATCH_HOST_DEVICE void count_element(const Word* words, const FloatFormat& format,
                                        Counts& counts) {
  bool nan = false;
  bool inf = false;
  bool positive_inf = false;
  for (int i = 0; i < kWords; ++i) {
    const std::uint64_t bits = words[i];
    const std::uint64_t magnitude = bits & format.magnitude_mask;
    if (format.special == FloatFormat::Special::kInfThenNan &&
        magnitude == format.largest_finite + 1) {
      inf = true;
      positive_inf |= bits == magnitude;
    } else if (magnitude > format.largest_finite ||
               (format.special == FloatFormat::Special::kNegativeZero &&
                bits == format.magnitude_mask + 1)) {
      nan = true;
    } else if (magnitude >= counts.peak) {
      counts.peak = magnitude + 1;
    }
  }
  counts.nan += nan ? 1 : 0;
  counts.inf += inf ? 1 : 0;
  counts.positive_inf += positive_inf ? 1 : 0;
}

// The whole elements in `size` bytes, one at a time and at any alignment.
template <typename Word, int kWords>
NANWATCH_HOST_DEVICE void count_elements(const unsigned char* bytes, std::size_t size,
                                         const FloatFormat& format, Counts& counts) {
  Word element[kWords];
  for (std::size_t at = 0; at + sizeof element <= size; at += sizeof element) {
    memcpy(element, bytes + at, sizeof element);
    count_element<Word, kWords>(element, format, counts);
  }
}

// Calls `action.run<Word, kWords>()` with the format's word type and number of words.
template <typename Action>
NANWATCH_HOST_DEVICE Counts with_element_type(const FloatFormat& format, const Action& action) {
  const bool complex = format.words == 2;
  switch (format.word_bytes) {
    case 1:
      return action.template run<std::uint8_t, 1>();
    case 2:
      return complex ? action.template run<std::uint16_t, 2>()
                     : action.template run<std::uint16_t, 1>();
    case 4:
      return complex ? action.template run<std::uint32_t, 2>()
                     : action.template run<std::uint32_t, 1>();
    default:
      return complex ? action.template run<std::uint64_t, 2>()
                     : action.template run<std::uint64_t, 1>();
  }
}

struct PlainCount {
  const unsigned char* bytes;
  std::size_t size;
  FloatFormat format;

  template <typename Word, int kWords>
  [[nodiscard]] NANWATCH_HOST_DEVICE Counts run() const {
    Counts counts;
    count_elements<Word, kWords>(bytes, size, format, counts);
    return counts;
  }
};

// The reference that the SIMD and GPU back ends must equal.
inline Counts count_plainly(const unsigned char* bytes, std::size_t size,
                            const FloatFormat& format) {
  return with_element_type(format, PlainCount{bytes, size, format});
}

}  // namespace nanwatch
