#pragma once

#include <string_view>

#include "model/time.h"
#include "util/error.h"

namespace nanwatch {

// The value of a numeric flag. Throws when it is out of range.
inline double within(double value, double lowest, double highest, std::string_view flag) {
  if (value >= lowest && value <= highest) return value;
  throw Error("{} {} is out of range\n  fix: use {} to {}", flag, value, lowest, highest);
}

inline Duration of_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace nanwatch
