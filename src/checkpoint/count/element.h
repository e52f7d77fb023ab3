#pragma once

// What counts as NaN and Inf, decided from the bits alone. The CUDA kernel compiles this file too,
// so it is C++17 and includes nothing of the project's.

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define NANWATCH_HOST_DEVICE __host__ __device__
#else
#define NANWATCH_HOST_DEVICE
#endif

namespace nanwatch {

// In every float type, the bits without the sign rise with the magnitude, and whatever lies above
// the largest finite value is Inf or NaN.
struct FloatFormat {
  enum class Special : std::uint8_t {
    kInfThenNan,    // IEEE 754: the next value is Inf, and the rest are NaN.
    kNanOnly,       // No Inf.
    kNegativeZero,  // The one NaN has the bits of -0.
  };

  std::uint64_t magnitude_mask;
  std::uint64_t largest_finite;
  std::uint8_t word_bytes;
  std::uint8_t words;  // 2 for a complex number.
  Special special;

  [[nodiscard]] NANWATCH_HOST_DEVICE constexpr std::size_t element_bytes() const {
    return std::size_t{word_bytes} * words;
  }
};

namespace formats {
using Special = FloatFormat::Special;
constexpr FloatFormat kFloat64{0x7FFFFFFFFFFFFFFF, 0x7FEFFFFFFFFFFFFF, 8, 1, Special::kInfThenNan};
constexpr FloatFormat kFloat32{0x7FFFFFFF, 0x7F7FFFFF, 4, 1, Special::kInfThenNan};
constexpr FloatFormat kFloat16{0x7FFF, 0x7BFF, 2, 1, Special::kInfThenNan};
constexpr FloatFormat kBfloat16{0x7FFF, 0x7F7F, 2, 1, Special::kInfThenNan};
constexpr FloatFormat kE5m2{0x7F, 0x7B, 1, 1, Special::kInfThenNan};
constexpr FloatFormat kE4m3fn{0x7F, 0x7E, 1, 1, Special::kNanOnly};
constexpr FloatFormat kFnuz{0x7F, 0x7F, 1, 1, Special::kNegativeZero};
constexpr FloatFormat kE8m0{0xFF, 0xFE, 1, 1, Special::kNanOnly};

constexpr FloatFormat complex_of(FloatFormat part) {
  part.words = 2;
  return part;
}
}  // namespace formats

// A complex element is NaN if either part is and Inf if either part is, so it can count as both.
struct Counts {
  std::uint64_t nan = 0;
  std::uint64_t inf = 0;
  std::uint64_t positive_inf = 0;  // Those of `inf` that cannot be a mask's -inf.
  std::uint64_t peak = 0;  // 1 + the bits of the largest finite magnitude; 0 if nothing is finite.

  NANWATCH_HOST_DEVICE void add(const Counts& other, std::uint64_t times = 1) {
    nan += other.nan * times;
    inf += other.inf * times;
    positive_inf += other.positive_inf * times;
    if (other.peak > peak) peak = other.peak;
  }

  friend bool operator==(const Counts& a, const Counts& b) {
    return a.nan == b.nan && a.inf == b.inf && a.positive_inf == b.positive_inf && a.peak == b.peak;
  }
};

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
