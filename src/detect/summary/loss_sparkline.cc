#include "detect/summary/loss_sparkline.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {
namespace {

constexpr std::size_t kSpans = 32;

float higher(float a, float b) { return std::isnan(a) || a > b ? a : b; }

}  // namespace

void LossSparkline::add(double loss) {
  const float value = std::isfinite(loss) ? static_cast<float>(std::clamp(loss, -1e38, 1e38)) : NAN;
  if (!spans.empty() && in_last_span < span_length) {
    spans.back() = higher(spans.back(), value);
    ++in_last_span;
    return;
  }
  if (spans.size() == kSpans) {
    for (std::size_t i = 0; i < kSpans / 2; ++i) spans[i] = higher(spans[2 * i], spans[2 * i + 1]);
    spans.resize(kSpans / 2);
    span_length *= 2;
  }
  spans.push_back(value);
  in_last_span = 1;
}

}  // namespace nanwatch
