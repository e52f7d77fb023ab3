#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "checkpoint/formats/byte_source.h"

namespace nanwatch {

using Shape = std::vector<std::uint64_t>;

constexpr std::size_t kMaxDimensions = 64;
constexpr std::uint64_t kMaxElements = std::uint64_t{1} << 48;

// Throws past either limit.
[[nodiscard]] std::uint64_t element_count(const Shape& shape);

// Which elements of a storage belong to a tensor. Counting needs no order, so the dimensions are
// sorted and merged: a transposed or channels-last tensor becomes one run, like a plain one.
struct TensorView {
  struct Axis {
    std::uint64_t size;
    std::uint64_t stride;
    auto operator<=>(const Axis&) const = default;
  };

  std::uint64_t offset = 0;  // In elements, like everything here.
  std::uint64_t run = 0;     // Neighbouring elements at each position of the axes.
  std::vector<Axis> axes;    // Smallest stride first.
  std::uint64_t repeat = 1;  // How often each element appears, through strides of 0.

  // Throws past the limits above.
  [[nodiscard]] static TensorView of(std::uint64_t offset, const Shape& shape,
                                     const Shape& strides);

  [[nodiscard]] std::uint64_t elements() const;  // Without `repeat`.
  [[nodiscard]] std::uint64_t end() const;       // One past the last element; 0 when empty.

  bool operator==(const TensorView&) const = default;
};

// Copies a view's elements out of its storage, packed. The storage must hold view.end() elements.
class ViewReader {
 public:
  ViewReader(ByteSource& storage, const TensorView& view, std::size_t element_bytes)
      : storage_(storage), view_(view), element_bytes_(element_bytes) {}

  // Elements `first` to `first + count` of the view's elements().
  void read(std::uint64_t first, std::uint64_t count, unsigned char* to);

 private:
  void copy_run(std::uint64_t offset, std::size_t size, unsigned char* to);

  ByteSource& storage_;
  const TensorView& view_;
  std::size_t element_bytes_;
  std::string window_;  // Saves a system call for each of many short runs.
  std::uint64_t window_offset_ = 0;
};

}  // namespace nanwatch
