#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "series/table.h"
#include "series/text.h"

namespace nanwatch {

// What `series` is asked to print.
struct SeriesRequest {
  TableRequest table;
  bool all_metrics = false;
  bool list = false;                   // Only the names of the metrics.
  std::optional<std::int64_t> points;  // Downsample one metric to this many rows.
};

// Writes to stdout as it reads. Throws, naming the choices, when the selection holds nothing.
void print_series(const std::string& database, SeriesSelection selection,
                  const SeriesRequest& options);

}  // namespace nanwatch
