#pragma once

#include <cstdint>
#include <vector>

#include "detect/summary/summarizer.h"
#include "store/schema.h"

namespace nanwatch {

// One log's records on their way to the database. The layouts belong to the run's RunDecoders.
struct Rows : RowSink {
  struct Row {
    std::uint32_t segment = 0;
    std::uint32_t sequence = 0;
    const Layout* layout = nullptr;
    Position position;
    std::optional<LogTime> time;
    std::int64_t line = 0;
    std::size_t first_value = 0;
  };

  std::uint32_t add(std::uint32_t segment, std::uint32_t row, const Record& record) override {
    rows.push_back(
        {segment, row, record.layout, record.position, record.time, record.line, values.size()});
    values.insert(values.end(), record.values.begin(), record.values.end());
    return (record.values.size() + kSlots - 1) / kSlots;
  }

  [[nodiscard]] std::size_t bytes() const {
    return rows.capacity() * sizeof(Row) + values.capacity() * sizeof(double);
  }

  std::vector<Row> rows;
  std::vector<double> values;
};

}  // namespace nanwatch
