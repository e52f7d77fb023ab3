#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nanwatch {

using Rank = std::int32_t;
inline constexpr Rank kMaxRank = (1 << 20) - 1;

// Where training stood, in the numbers that the log prints. The step may restart each epoch, and
// the epoch may be a fraction. A missing part sorts before any number.
struct Position {
  std::optional<double> epoch;
  std::optional<std::int64_t> step;

  [[nodiscard]] bool known() const { return epoch || step; }
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend std::partial_ordering operator<=>(const Position&, const Position&) = default;
};

// Whether `to` is certainly before `from`. Unlike `<`, a missing part proves nothing.
[[nodiscard]] inline bool goes_back(const Position& from, const Position& to) {
  if (from.epoch && to.epoch && *from.epoch != *to.epoch) return *to.epoch < *from.epoch;
  return from.step && to.step && *to.step < *from.step;
}

// Steps from `from` to the later `to`. A lower bound where the step restarts with the epoch.
[[nodiscard]] inline std::optional<std::int64_t> steps_between(const Position& from,
                                                               const Position& to) {
  if (!from.step || !to.step) return std::nullopt;
  if (*to.step > *from.step || from.epoch == to.epoch) return *to.step - *from.step;
  return to.step;
}

// "epoch 2, batch 5900", with the trainer's own word for a step.
[[nodiscard]] std::string position_text(const Position& position, std::string_view step_word);

}  // namespace nanwatch
