#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nanwatch {

struct TableRows {
  std::vector<std::pair<std::string, std::string>> rows;  // Key and value, in key order.
  std::string problem;                                    // If not empty, rows may be missing.
};

// Reads a LevelDB table, checksums included.
[[nodiscard]] TableRows read_table(std::string_view bytes);

}  // namespace nanwatch
