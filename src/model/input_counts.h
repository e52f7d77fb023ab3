#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>

namespace nanwatch {

// What was read, and everything that was passed over, so that nothing is lost silently.
struct InputCounts {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t lines = 0;
  std::int64_t unrecognised_lines = 0;
  std::int64_t cut_lines = 0;         // Longer than the limit; their start was still read.
  std::int64_t over_limit_lines = 0;  // Lost a rank or metric names to a limit.
  std::int64_t nul_bytes = 0;
  std::int64_t truncations = 0;
  std::int64_t unreadable_files = 0;

  InputCounts& operator+=(const InputCounts& other) {
    files += other.files;
    bytes += other.bytes;
    lines += other.lines;
    unrecognised_lines += other.unrecognised_lines;
    cut_lines += other.cut_lines;
    over_limit_lines += other.over_limit_lines;
    nul_bytes += other.nul_bytes;
    truncations += other.truncations;
    unreadable_files += other.unreadable_files;
    return *this;
  }
};
BOOST_DESCRIBE_STRUCT(InputCounts, (),
                      (bytes, lines, unrecognised_lines, cut_lines, over_limit_lines, nul_bytes))

}  // namespace nanwatch
