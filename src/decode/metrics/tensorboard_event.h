#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace nanwatch {

// The numbers in one of TensorBoard's Event messages. Tags point into the message.
struct TensorBoardEvent {
  struct Scalar {
    std::string_view tag;
    double value = 0;
  };

  // Replaces what it holds. False when `message` is not well formed.
  [[nodiscard]] bool parse(std::string_view message);

  double wall_time = 0;  // Unix seconds.
  std::int64_t step = 0;
  std::vector<Scalar> scalars;
};

}  // namespace nanwatch
