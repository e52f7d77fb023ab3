#pragma once

// The bits of each float type, and what is counted in them. The CUDA kernel compiles this file too,
// so it is C++17 and includes nothing of the project's.

#include <cstddef>
#include <cstdint>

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

}  // namespace nanwatch
