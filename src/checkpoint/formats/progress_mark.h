#pragma once

#include <cstdint>
#include <optional>

namespace nanwatch {

// How far training had come when a checkpoint was saved, as its content or its name says.
struct ProgressMark {
  std::optional<std::int64_t> epoch;
  std::optional<std::int64_t> step;

  [[nodiscard]] bool known() const { return epoch || step; }
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const ProgressMark&, const ProgressMark&) = default;

  void fill_from(const ProgressMark& other) {
    if (!epoch) epoch = other.epoch;
    if (!step) step = other.step;
  }
};

}  // namespace nanwatch
