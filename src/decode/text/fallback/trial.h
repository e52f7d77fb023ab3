#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "record/record.h"

// Tells a training loop's lines from settings and summaries, by how their numbers move.
namespace nanwatch {

inline constexpr std::size_t kLinesInTrial = 3;

// Whether the positions rise and never fall.
[[nodiscard]] bool positions_advance(std::span<const Record> records);

// Whether the loss changes or is NaN. A setting that every rank prints does neither.
[[nodiscard]] bool loss_moves(std::span<const Record> records);

// The name of the first whole number before the loss that rises and never falls, or else "".
[[nodiscard]] std::string rising_counter(std::span<const Record> records);

// The value of the metric of that name, if it can be a step.
[[nodiscard]] std::optional<std::int64_t> counter_in(const Record& record, const std::string& name);

}  // namespace nanwatch
