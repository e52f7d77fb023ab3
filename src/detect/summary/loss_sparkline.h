#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <vector>

namespace nanwatch {

// The highest loss in each of up to 32 equal spans of records; NaN where one was bad.
struct LossSparkline {
  void add(double loss);
  [[nodiscard]] std::int64_t count() const {
    return spans.empty() ? 0 : (std::ssize(spans) - 1) * span_length + in_last_span;
  }

  std::vector<float> spans;
  std::int64_t span_length = 1;
  std::int64_t in_last_span = 0;
};
BOOST_DESCRIBE_STRUCT(LossSparkline, (), (spans, span_length, in_last_span))

}  // namespace nanwatch
