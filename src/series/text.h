#pragma once

#include <string>
#include <string_view>

#include "series/curve.h"
#include "util/json.h"

// Series as CSV and JSON, the same from the command and the route. docs/api.md has the columns.
namespace nanwatch {

// `text` as one CSV field that a spreadsheet will not run and a terminal will not obey.
[[nodiscard]] std::string csv_field(std::string_view text);

// "finite", "nan", "inf" or "-inf".
[[nodiscard]] std::string kind_text(double value);

// The metrics that the reader's records hold.
[[nodiscard]] std::string metrics_csv(SeriesReader& reader);
[[nodiscard]] Json metrics_json(SeriesReader& reader);

[[nodiscard]] std::string curve_csv(const Curve& curve);

// `reader` is the one that the curve came from.
[[nodiscard]] Json curve_json(const Curve& curve, const SeriesSelection& selection,
                              SeriesReader& reader);

// Why the selected records hold nothing of a metric, and what they do hold. Empty if they have it.
[[nodiscard]] std::string missing_metric_text(SeriesReader& reader, std::string_view metric,
                                              std::string_view phase);

}  // namespace nanwatch
