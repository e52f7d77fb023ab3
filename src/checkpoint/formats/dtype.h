#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "checkpoint/formats/float_format.h"

namespace nanwatch {

// A floating or complex type that can hold NaN, and what each file format calls it.
struct Dtype {
  std::string_view name;  // As PyTorch spells it.
  FloatFormat format;
  int mantissa_bits;
  int exponent_bias;
  std::string_view torch_storage;
  std::string_view safetensors;
  int tensorflow;

  // The largest finite magnitude counted; of a complex tensor, the largest real or imaginary part.
  [[nodiscard]] std::optional<double> max_abs(const Counts& counts) const;
};

[[nodiscard]] std::span<const Dtype> float_dtypes();

// The type whose `column` is `value`, or null: find_dtype(&Dtype::safetensors, "BF16").
template <typename Column, typename Value>
[[nodiscard]] const Dtype* find_dtype(Column Dtype::* column, const Value& value) {
  for (const Dtype& dtype : float_dtypes()) {
    if (dtype.*column != Column{} && dtype.*column == value) return &dtype;
  }
  return nullptr;
}

}  // namespace nanwatch
