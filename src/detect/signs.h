#pragma once

#include <array>
#include <optional>

#include "detect/segment.h"

namespace nanwatch {

// What one record shows, given the segment up to the record before. docs/rules.md states each
// condition; how long a sign must last is not decided here.
struct Signs {
  struct Shown {
    std::optional<std::size_t> metric;  // Index in the record's layout.
  };

  std::array<std::optional<Shown>, kSigns> shown;
  bool any = false;
  std::optional<double> loss;           // The primary one, unless it is only a placeholder.
  std::optional<std::size_t> bad_mean;  // A running mean that is not finite.
  std::int64_t steps = 1;               // Since the record before.
  bool says_nothing = false;            // No loss and no norm: it neither starts nor ends trouble.

  [[nodiscard]] const std::optional<Shown>& operator[](RuleId sign) const {
    return shown[static_cast<std::size_t>(sign)];
  }
};

[[nodiscard]] Signs signs_of(const Record& record, const Segment& segment, const Rules& rules);

// The step at which batches probably turned bad, from how far a decaying mean that drops them has
// shrunk since the record before.
[[nodiscard]] std::optional<double> estimate_onset(const Record& record, const Segment& segment);

}  // namespace nanwatch
