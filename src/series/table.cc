#include "series/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "series/text.h"
#include "util/text.h"

namespace nanwatch {
namespace {

template <typename Number>
std::string cell(const std::optional<Number>& value, std::string_view absent) {
  return value ? fmt::to_string(*value) : std::string(absent);
}

std::string csv_start(const StoredRow& row) {
  return fmt::format("{},{},{},{},{},", row.attempt, cell(row.rank, ""),
                     cell(row.position.epoch, ""), cell(row.position.step, ""),
                     row.time ? time_text(*row.time) : "");
}

// Millions of rows are too many to build as Json values. Only names need escaping, once each.
std::string json_start(const StoredRow& row) {
  return fmt::format(R"({{"attempt":{},"rank":{},"epoch":{},"step":{},"time":{},)", row.attempt,
                     cell(row.rank, "null"), cell(row.position.epoch, "null"),
                     cell(row.position.step, "null"),
                     row.time ? '"' + time_text(*row.time) + '"' : "null");
}

}  // namespace

void append_table(SeriesReader& reader, const TableRequest& request, std::string& text) {
  std::vector<std::size_t> wanted;
  std::vector<std::string> names(reader.catalogue().size());
  for (const std::size_t index : reader.metrics()) {
    const StoredMetric& metric = reader.catalogue()[index];
    if (!request.phase.empty() && metric.phase != request.phase) continue;
    if (!request.metrics.empty() && std::ranges::count(request.metrics, metric.name) == 0) continue;
    wanted.push_back(index);
    names[index] = request.json ? fmt::format(R"("phase":"{}","metric":{})", metric.phase,
                                              json_text(metric.name))
                                : metric.phase + ',' + csv_field(metric.name);
  }

  text += request.json ? "[" : "attempt,rank,epoch,step,time,phase,metric,value,kind\n";
  std::string_view separator = "\n";
  reader.scan(wanted, SeriesReader::Times::kRead, [&](const StoredRow& row) {
    if (row.values.empty()) return;
    const std::string start = request.json ? json_start(row) : csv_start(row);
    for (const auto& [metric, value] : row.values) {
      if (request.json) {
        fmt::format_to(std::back_inserter(text), R"({0}{1}{2},"value":{3}{4}{3},"kind":"{5}"}})",
                       std::exchange(separator, ",\n"), start, names[metric],
                       std::isfinite(value) ? "" : "\"", number_text(value), kind_text(value));
      } else {
        fmt::format_to(std::back_inserter(text), "{}{},{},{}\n", start, names[metric],
                       number_text(value), kind_text(value));
      }
    }
  });
  if (request.json) text += "\n]\n";
}

}  // namespace nanwatch
