#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <vector>

#include "record/record.h"

namespace nanwatch {

// Tells a record from another copy of an earlier one: two log handlers print everything twice, and
// under a launcher without labels every node prints the same reduced values.
struct Repeats {
  // Call it for each training record, with hash_of_values(record).
  [[nodiscard]] bool is_copy(const Record& record, std::uint64_t hash);

  std::uint64_t last_hash = 0;
  std::int64_t times = 0;       // That the last record has come.
  std::int64_t most_times = 0;  // That any has, and so how many print it.
  // Of the latest records, once several print each: their copies then overtake each other.
  std::vector<std::uint32_t> recent;
};
BOOST_DESCRIBE_STRUCT(Repeats, (), (last_hash, times, most_times, recent))

}  // namespace nanwatch
