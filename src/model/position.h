#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "util/json.h"

namespace nanwatch {

using Rank = std::int32_t;
inline constexpr Rank kMaxRank = (1 << 20) - 1;

// Where training stood, in the numbers that the log prints. The step may restart each epoch, and
// the epoch may be a fraction. Either may be missing, so there is no `<`: see compare().
struct Position {
  std::optional<double> epoch;
  std::optional<std::int64_t> step;

  [[nodiscard]] bool known() const { return epoch || step; }
  friend bool operator==(const Position&, const Position&) = default;
};
BOOST_DESCRIBE_STRUCT(Position, (), (epoch, step))

enum class Order { kBefore, kSame, kAfter, kUnknown };

// Where `a` stands relative to `b`, by the parts that both have. A missing part proves nothing, so
// "step 11" lies between "epoch 1, step 10" and "epoch 1, step 20", and "epoch 1" against either
// is kUnknown. This is not transitive: sort by sort_key().
[[nodiscard]] constexpr Order compare(const Position& a, const Position& b) {
  if (a.epoch && b.epoch && *a.epoch != *b.epoch) {
    return *a.epoch < *b.epoch ? Order::kBefore : Order::kAfter;
  }
  if (a.step && b.step) {
    return *a.step == *b.step ? Order::kSame : *a.step < *b.step ? Order::kBefore : Order::kAfter;
  }
  return a.epoch && b.epoch && !a.step && !b.step ? Order::kSame : Order::kUnknown;
}

// Whether `a` is certainly before `b`.
[[nodiscard]] constexpr bool is_before(const Position& a, const Position& b) {
  return compare(a, b) == Order::kBefore;
}

// Whether `a` is certainly `b` or before it.
[[nodiscard]] constexpr bool is_at_or_before(const Position& a, const Position& b) {
  const Order order = compare(a, b);
  return order == Order::kBefore || order == Order::kSame;
}

// A total order for containers and ties, in which a missing part comes first. It says nothing
// about what happened first.
[[nodiscard]] constexpr std::pair<double, std::int64_t> sort_key(const Position& position) {
  return {position.epoch.value_or(-1), position.step.value_or(-1)};
}

// For choosing the earliest or the furthest. Where compare() cannot tell, the one that says less
// comes first, so an empty position is before every other.
[[nodiscard]] constexpr bool probably_before(const Position& a, const Position& b) {
  const Order order = compare(a, b);
  return order == Order::kUnknown ? sort_key(a) < sort_key(b) : order == Order::kBefore;
}

// Steps from `from` to the later `to`. A lower bound where the step restarts with the epoch.
[[nodiscard]] inline std::optional<std::int64_t> steps_between(const Position& from,
                                                               const Position& to) {
  if (!from.step || !to.step) return std::nullopt;
  if (*to.step > *from.step || from.epoch == to.epoch || !from.epoch || !to.epoch)
    return *to.step - *from.step;
  return to.step;
}

// "epoch 2, batch 5900", with the trainer's own word for a step.
[[nodiscard]] std::string position_text(const Position& position, std::string_view step_word);

// {"epoch": 2, "step": 5900}, with null for what the log does not print; and back.
[[nodiscard]] Json position_json(const Position& position);
[[nodiscard]] Position position_from(const Json& json);

}  // namespace nanwatch
