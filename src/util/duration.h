#pragma once

#include <chrono>

namespace nanwatch {

using Duration = std::chrono::milliseconds;

}  // namespace nanwatch
