#include "checkpoint/formats/view.h"

#include <algorithm>
#include <cstring>

#include "util/error.h"

namespace nanwatch {

std::uint64_t element_count(const Shape& shape) {
  if (shape.size() > kMaxDimensions) {
    throw Error("a tensor has {} dimensions; the limit is {}", shape.size(), kMaxDimensions);
  }
  if (std::ranges::count(shape, 0) > 0) return 0;
  std::uint64_t count = 1;
  for (const std::uint64_t size : shape) {
    if (size > kMaxElements / count) throw Error("a tensor is over the limit of 2^48 elements");
    count *= size;
  }
  return count;
}

TensorView TensorView::of(std::uint64_t offset, const Shape& shape, const Shape& strides) {
  if (shape.size() != strides.size()) throw Error("corrupt: a shape and its strides disagree");
  if (element_count(shape) == 0) return {};

  TensorView view{.offset = offset, .run = 1};
  std::vector<Axis> axes;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (strides[i] == 0) {
      view.repeat *= shape[i];
    } else if (shape[i] > 1) {
      axes.push_back({shape[i], strides[i]});
    }
  }
  std::sort(axes.begin(), axes.end(), [](Axis a, Axis b) { return a.stride < b.stride; });
  for (const Axis& axis : axes) {
    if (view.axes.empty() && axis.stride == view.run) {
      view.run *= axis.size;
    } else {
      view.axes.push_back(axis);
    }
  }
  return view;
}

std::uint64_t TensorView::elements() const {
  std::uint64_t count = run;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

std::uint64_t TensorView::end() const {
  std::uint64_t last = checked_add(offset, run);
  for (const Axis& axis : axes) {
    last = checked_add(last, checked_multiply(axis.size - 1, axis.stride));
  }
  return last;
}

void ViewReader::read(std::uint64_t first, std::uint64_t count, unsigned char* to) {
  while (count > 0) {
    const std::uint64_t within_run = first % view_.run;
    std::uint64_t position = view_.offset + within_run;
    std::uint64_t run_number = first / view_.run;
    for (const TensorView::Axis& axis : view_.axes) {
      position += run_number % axis.size * axis.stride;
      run_number /= axis.size;
    }
    const std::uint64_t taken = std::min(count, view_.run - within_run);
    copy_run(position * element_bytes_, taken * element_bytes_, to);
    to += taken * element_bytes_;
    first += taken;
    count -= taken;
  }
}

void ViewReader::copy_run(std::uint64_t offset, std::size_t size, unsigned char* to) {
  constexpr std::uint64_t kWindowBytes = 16384;
  if (view_.axes.empty() ||
      std::max(view_.run, view_.axes[0].stride) * element_bytes_ > kWindowBytes / 4) {
    storage_.read(offset, to, size);
    return;
  }
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    window_offset_ = offset;
    window_.resize(std::min(kWindowBytes, storage_.size() - offset));
    storage_.read(offset, window_.data(), window_.size());
  }
  std::memcpy(to, window_.data() + (offset - window_offset_), size);
}

}  // namespace nanwatch
