#include "decode/text/fallback/trial.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {

bool positions_advance(std::span<const Record> records) {
  return is_before(records.front().position, records.back().position) &&
         std::ranges::adjacent_find(records, [](const Record& earlier, const Record& later) {
           return is_before(later.position, earlier.position);
         }) == records.end();
}

bool loss_moves(std::span<const Record> records) {
  const auto loss = [](const Record& record) { return record.value(record.layout->primary); };
  return std::ranges::adjacent_find(records, std::not_equal_to(), loss) != records.end();
}

std::string rising_counter(std::span<const Record> records) {
  const Layout& layout = *records.front().layout;
  for (const Metric& metric : std::span(layout.metrics).first(layout.primary.value_or(0))) {
    const auto count = [&](const Record& record) {
      return counter_in(record, metric.name).value_or(-1);
    };
    if (count(records.front()) >= 0 && count(records.front()) < count(records.back()) &&
        std::ranges::is_sorted(records, {}, count)) {
      return metric.name;
    }
  }
  return "";
}

std::optional<std::int64_t> counter_in(const Record& record, const std::string& name) {
  const std::vector<Metric>& metrics = record.layout->metrics;
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  if (found == metrics.end()) return std::nullopt;
  const double value = record.values[found - metrics.begin()];
  if (value < 0 || value > 1e15 || value != std::floor(value)) return std::nullopt;
  return std::llround(value);
}

}  // namespace nanwatch
