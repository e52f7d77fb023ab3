#include "checkpoint/formats/dtype.h"

#include <cmath>

namespace nanwatch {

std::span<const Dtype> float_dtypes() {
  using namespace formats;
  static constexpr Dtype kDtypes[] = {
      {"float32", kFloat32, 23, 127, "FloatStorage", "F32", 1},
      {"float16", kFloat16, 10, 15, "HalfStorage", "F16", 19},
      {"bfloat16", kBfloat16, 7, 127, "BFloat16Storage", "BF16", 14},
      {"float64", kFloat64, 52, 1023, "DoubleStorage", "F64", 2},
      {"float8_e5m2", kE5m2, 2, 15, "", "F8_E5M2", 24},
      {"float8_e4m3fn", kE4m3fn, 3, 7, "", "F8_E4M3", 25},
      {"float8_e4m3fnuz", kFnuz, 3, 8, "", "F8_E4M3FNUZ", 26},
      {"float8_e4m3b11fnuz", kFnuz, 3, 11, "", "", 27},
      {"float8_e5m2fnuz", kFnuz, 2, 16, "", "F8_E5M2FNUZ", 28},
      {"float8_e8m0fnu", kE8m0, 0, 127, "", "F8_E8M0", 0},
      {"complex32", complex_of(kFloat16), 10, 15, "", "", 0},
      {"complex64", complex_of(kFloat32), 23, 127, "ComplexFloatStorage", "C64", 8},
      {"complex128", complex_of(kFloat64), 52, 1023, "ComplexDoubleStorage", "", 18},
  };
  return kDtypes;
}

std::optional<double> Dtype::max_abs(const Counts& counts) const {
  if (counts.peak == 0) return std::nullopt;
  const std::uint64_t bits = counts.peak - 1;
  const std::uint64_t one = std::uint64_t{1} << mantissa_bits;
  const int exponent = static_cast<int>(bits >> mantissa_bits);
  // A type that is all exponent has neither zero nor subnormals.
  const bool subnormal = exponent == 0 && mantissa_bits > 0;
  const auto mantissa = static_cast<double>(subnormal ? bits : one + bits % one);
  return std::ldexp(mantissa, (subnormal ? 1 : exponent) - exponent_bias - mantissa_bits);
}

}  // namespace nanwatch
