#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "record/record.h"
#include "util/text.h"

namespace nanwatch {

inline constexpr std::size_t kMaxQuotedBytes = 400;

// A record or an event, as much as is needed to cite it.
struct LogPoint {
  std::int64_t line = 0;
  Position position;
  std::optional<LogTime> time;
  std::string metric;
  std::optional<double> value;
};
BOOST_DESCRIBE_STRUCT(LogPoint, (), (line, position, time, metric, value))

[[nodiscard]] inline LogPoint point_of(const Entry& entry) {
  return {.line = entry.line, .position = entry.position, .time = entry.time};
}

// Pointing at one of the record's metrics, if `metric` is set.
[[nodiscard]] inline LogPoint point_of(const Record& record, std::optional<std::size_t> metric) {
  return {record.line, record.position, record.time, std::string(record.metric(metric)),
          record.value(metric)};
}

[[nodiscard]] inline std::string quoted_text(const Entry& entry) {
  return shortened(trimmed(entry.text), kMaxQuotedBytes);
}

}  // namespace nanwatch
