#pragma once

#include <cstdint>
#include <optional>

namespace nanwatch {

// How far training had come when a checkpoint was saved, as its content or its name says.
struct ProgressMark {
  std::optional<std::int64_t> epoch;
  std::optional<std::int64_t> step;

  void fill_from(const ProgressMark& other) {
    if (!epoch) epoch = other.epoch;
    if (!step) step = other.step;
  }
};

}  // namespace nanwatch
