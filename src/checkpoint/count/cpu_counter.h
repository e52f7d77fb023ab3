#pragma once

#include <memory>

#include "checkpoint/count/counter.h"

namespace nanwatch {

// Equals count_plainly(), with the widest SIMD that this processor has.
[[nodiscard]] Counts count_with_simd(const unsigned char* bytes, std::size_t size,
                                     const FloatFormat& format);

[[nodiscard]] std::unique_ptr<Counter> make_cpu_counter();

}  // namespace nanwatch
