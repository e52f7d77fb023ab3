#pragma once

// C++17, for nvcc.

#include <cstddef>

#include "checkpoint/count/element.h"

namespace nanwatch {

// A back end as one reading thread sees it. The thread asks for room, reads a file straight into
// it and hands it over; a GPU works on it while the thread reads on.
class Counter {
 public:
  struct Room {
    unsigned char* data;
    std::size_t size;  // A multiple of 16, so it holds whole elements of any type. Never 0.
  };

  virtual ~Counter() = default;

  // Valid until the next call of any method.
  [[nodiscard]] virtual Room room() = 0;
  // Adds the first `size` bytes of the last room to `counts`, now or by the end of finish().
  virtual void count(std::size_t size, const FloatFormat& format, Counts& counts) = 0;
  virtual void finish() = 0;
};

}  // namespace nanwatch
