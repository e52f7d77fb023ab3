#pragma once

#include <string>
#include <vector>

#include "series/reader.h"

namespace nanwatch {

struct TableRequest {
  std::vector<std::string> metrics;  // Empty: all.
  std::string phase;                 // Empty: both.
  bool json = false;                 // Or CSV.
};

// Appends a row for every stored value. The reader's callback may empty `text` between batches.
void append_table(SeriesReader& reader, const TableRequest& request, std::string& text);

}  // namespace nanwatch
