#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "record/record.h"

namespace nanwatch {

// Just enough about a series of records to recognise a copy of it, and to count the records that
// a copy lacks, in constant space.
struct Fingerprint {
  // Records at evenly spaced steps of one epoch.
  struct Stride {
    Position first;
    std::int64_t step = 0;
    std::int64_t count = 1;
  };

  void add(const Position& position, std::uint64_t values_hash, double loss);

  // Whether the two start with the same records, as far as the shorter goes.
  [[nodiscard]] bool same_start(const Fingerprint& other) const;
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
BOOST_DESCRIBE_STRUCT(Fingerprint::Stride, (), (first, step, count))
BOOST_DESCRIBE_STRUCT(Fingerprint, (),
                      (count, first_hash, last_hash, running_hash, milestones, strides))

// std::has_single_bit calls a library where the processor is not known to count bits.
[[nodiscard]] constexpr bool is_power_of_two(std::int64_t count) {
  return (count & (count - 1)) == 0;
}

[[nodiscard]] std::uint64_t hash_of_values(const Record& record);

}  // namespace nanwatch
