#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "decode/text/entry.h"

namespace nanwatch {

// Just enough about a series of records to recognise a copy of it, and to count the records that
// a copy lacks, in constant space.
struct Footprint {
  // Records at evenly spaced steps of one epoch.
  struct Stride {
    Position first;
    std::int64_t step = 0;
    std::int64_t count = 1;
  };

  void add(const Position& position, std::uint64_t values_hash, std::optional<double> loss);

  // Whether the two start with the same records, as far as the shorter goes.
  [[nodiscard]] bool same_start(const Footprint& other) const;
  // Exact within the latest kStrides strides; before them, a lower bound.
  [[nodiscard]] std::int64_t count_after(const Position& position) const;
  [[nodiscard]] std::optional<Position> last_before(const Position& position) const;
  // Steps between records, lately.
  [[nodiscard]] std::optional<std::int64_t> interval() const;

  static constexpr std::size_t kStrides = 8;

  std::int64_t count = 0;
  std::uint64_t first_hash = 0;
  std::uint64_t last_hash = 0;
  std::uint64_t running_hash = 0;
  std::vector<std::uint32_t> milestones;  // The running hash after 1, 2, 4, 8... records.
  std::vector<Stride> strides;
};

[[nodiscard]] std::uint64_t hash_of_values(const Record& record);

// The highest loss in each of up to 32 equal spans of records; NaN where one was bad.
struct Outline {
  void add(double loss);
  [[nodiscard]] std::int64_t count() const {
    return spans.empty() ? 0 : (std::ssize(spans) - 1) * span_length + in_last_span;
  }

  std::vector<float> spans;
  std::int64_t span_length = 1;
  std::int64_t in_last_span = 0;
};

}  // namespace nanwatch
