#include "checkpoint/count/cpu_counter.h"

#include <algorithm>
#include <array>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "checkpoint/count/cpu_counter.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nanwatch::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <typename D>
HWY_INLINE hn::Vec<D> load(D d, const unsigned char* bytes) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(bytes));
}

// Highway 1.0 has no MaxOfLanes for bytes.
template <typename D>
HWY_INLINE std::uint64_t largest_lane(D d, hn::Vec<D> vector) {
  std::array<hn::TFromD<D>, hn::MaxLanes(D())> lanes{};
  hn::StoreU(vector, d, lanes.data());
  return *std::max_element(lanes.begin(), lanes.end());
}

// Counts whole vectors of real numbers.
template <typename D>
Counts count_vectors(D d, const unsigned char* bytes, std::size_t size, const FloatFormat& format) {
  using Word = hn::TFromD<D>;
  const std::size_t step = hn::Lanes(d) * sizeof(Word);
  const bool has_inf = format.special == FloatFormat::Special::kInfThenNan;
  const bool zero_is_nan = format.special == FloatFormat::Special::kNegativeZero;
  const auto mask = hn::Set(d, static_cast<Word>(format.magnitude_mask));
  const auto limit = hn::Set(d, static_cast<Word>(format.largest_finite));
  const auto next = hn::Set(d, static_cast<Word>(format.largest_finite + 1));  // +Inf, or -0.
  const auto one = hn::Set(d, Word{1});

  Counts counts;
  auto peak = hn::Zero(d);
  std::uint64_t bad = 0;
  for (std::size_t at = 0; at < size; at += step) {
    const auto bits = load(d, bytes + at);
    const auto magnitude = hn::And(bits, mask);
    const auto is_bad = zero_is_nan ? hn::Eq(bits, next) : hn::Gt(magnitude, limit);
    bad += hn::CountTrue(d, is_bad);
    peak = hn::Max(peak, hn::IfThenZeroElse(is_bad, hn::Add(magnitude, one)));
    if (has_inf) {
      counts.inf += hn::CountTrue(d, hn::Eq(magnitude, next));
      counts.positive_inf += hn::CountTrue(d, hn::Eq(bits, next));
    }
  }
  counts.nan = bad - counts.inf;
  counts.peak = largest_lane(d, peak);
  return counts;
}

template <typename Word>
Counts count_words(const unsigned char* bytes, std::size_t size, const FloatFormat& format) {
  const hn::ScalableTag<Word> d;
  const std::size_t step = hn::Lanes(d) * sizeof(Word);
  const std::size_t body = size - size % (2 * step);
  Counts counts = count_plainly(bytes + body, size - body, format);
  if (body == 0) return counts;

  // One maximum proves a block finite, as nearly all are. Two run side by side to hide latency.
  const auto mask = hn::Set(d, static_cast<Word>(format.magnitude_mask));
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (std::size_t at = 0; at < body; at += 2 * step) {
    even = hn::Max(even, hn::And(load(d, bytes + at), mask));
    odd = hn::Max(odd, hn::And(load(d, bytes + at + step), mask));
  }
  const std::uint64_t largest = largest_lane(d, hn::Max(even, odd));
  if (largest <= format.largest_finite && format.special != FloatFormat::Special::kNegativeZero) {
    counts.add({.peak = largest + 1});
  } else if (format.words == 1) {
    counts.add(count_vectors(d, bytes, body, format));
  } else {
    counts.add(count_plainly(bytes, body, format));
  }
  return counts;
}

Counts count_block(const unsigned char* bytes, std::size_t size, const FloatFormat& format) {
  switch (format.word_bytes) {
    case 1:
      return count_words<std::uint8_t>(bytes, size, format);
    case 2:
      return count_words<std::uint16_t>(bytes, size, format);
    case 4:
      return count_words<std::uint32_t>(bytes, size, format);
    default:
      return count_words<std::uint64_t>(bytes, size, format);
  }
}

}  // namespace nanwatch::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nanwatch {
namespace {

class CpuCounter final : public Counter {
 public:
  Room room() override { return {buffer_.data(), buffer_.size()}; }
  void count(std::size_t size, const FloatFormat& format, Counts& counts) override {
    counts.add(count_with_simd(buffer_.data(), size, format));
  }
  void finish() override {}

 private:
  // Small enough to be still in the second-level cache when the read returns.
  alignas(64) std::array<unsigned char, std::size_t{256} * 1024> buffer_;
};

}  // namespace

HWY_EXPORT(count_block);

Counts count_with_simd(const unsigned char* bytes, std::size_t size, const FloatFormat& format) {
  return HWY_DYNAMIC_DISPATCH(count_block)(bytes, size, format);
}

std::unique_ptr<Counter> make_cpu_counter() { return std::make_unique<CpuCounter>(); }

}  // namespace nanwatch
#endif
