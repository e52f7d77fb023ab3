#include "series/text.h"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostNamesInMessage = 40;

std::string_view name_of(SeriesAxis::Kind kind) {
  if (kind == SeriesAxis::Kind::kStep) return "step";
  return kind == SeriesAxis::Kind::kTotalSteps ? "total_steps" : "record";
}

// Null where the row's own position is that of its greatest value already.
Json peak_json(const CurvePoint& point) {
  if (point.finite == 0 || point.nonfinite == 0) return nullptr;
  Json json = position_json(point.peak_position);
  json["rank"] = json_or_null(point.peak_rank);
  return json;
}

// A NaN is spelled only in `kind`, so that a table's columns are numbers in every row.
Json point_json(const CurvePoint& point) {
  const bool any = point.finite > 0;
  Json json = {{"x", std::abs(point.x) < 0x1p53 ? Json(std::llround(point.x)) : Json(point.x)}};
  json.update(position_json(point.position));
  json["rank"] = json_or_null(point.rank);
  json["kind"] = kind_text(point.value);
  json["min"] = any ? Json(point.min) : Json();
  json["mean"] = any ? Json(point.mean()) : Json();
  json["max"] = any ? Json(point.max) : Json();
  json["nonfinite"] = point.nonfinite;
  json["count"] = point.finite + point.nonfinite;
  json["peak"] = peak_json(point);
  return json;
}

}  // namespace

std::string csv_field(std::string_view text) {
  std::string field = printable(text);
  if (trimmed(field).find_first_of("=+-@") == 0) field.insert(0, 1, '\'');
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string kind_text(double value) { return std::isfinite(value) ? "finite" : number_text(value); }

std::string curve_csv(const Curve& curve) {
  const auto cell = [](const auto& value) { return value ? fmt::format("{}", *value) : ""; };
  std::string csv = "x,epoch,step,rank,kind,min,mean,max,nonfinite,count\n";
  for (const CurvePoint& point : curve.points) {
    csv += fmt::format(
        "{},{},{},{},{},{},{},{}\n", point.x, cell(point.position.epoch), cell(point.position.step),
        cell(point.rank), kind_text(point.value),
        point.finite > 0 ? fmt::format("{},{},{}", point.min, point.mean(), point.max) : ",,",
        point.nonfinite, point.finite + point.nonfinite);
  }
  return csv;
}

std::string metrics_csv(SeriesReader& reader) {
  std::string csv = "metric,phase,role\n";
  for (const std::size_t index : reader.metrics()) {
    const StoredMetric& metric = reader.catalogue()[index];
    csv += fmt::format("{},{},{}\n", csv_field(metric.name), metric.phase, metric.role);
  }
  return csv;
}

Json metrics_json(SeriesReader& reader) {
  Json metrics = Json::array();
  for (const std::size_t index : reader.metrics()) {
    const StoredMetric& metric = reader.catalogue()[index];
    metrics.push_back({{"metric", metric.name}, {"phase", metric.phase}, {"role", metric.role}});
  }
  return metrics;
}

Json curve_json(const Curve& curve, const SeriesSelection& selection, SeriesReader& reader) {
  Json json = {{"schema", 1},
               {"run", selection.run},
               {"attempt", json_or_null(selection.attempt)},
               {"rank", json_or_null(selection.rank)},
               {"metric", curve.metric},
               {"phase", curve.phase},
               {"axis", name_of(curve.axis)},
               {"exact", curve.exact},
               {"metrics", metrics_json(reader)}};
  Json& rows = json["rows"] = Json::array();
  for (const CurvePoint& point : curve.points) {
    rows.push_back(point_json(point));
    // Without a step, nothing else tells apart the records of one epoch.
    if (curve.axis == SeriesAxis::Kind::kRecord) rows.back()["line"] = point.line;
  }
  return json;
}

std::string missing_metric_text(SeriesReader& reader, std::string_view metric,
                                std::string_view phase) {
  std::vector<std::string> names;
  for (const std::size_t index : reader.metrics()) {
    const StoredMetric& held = reader.catalogue()[index];
    if (held.name == metric && (phase.empty() || held.phase == phase)) return "";
    names.push_back(held.phase == "train" ? held.name : held.name + " (validation)");
  }
  if (names.size() > kMostNamesInMessage) {
    const std::size_t more = names.size() - kMostNamesInMessage;
    names.resize(kMostNamesInMessage);
    names.push_back(fmt::format("and {} more", more));
  }
  return fmt::format("these records have no {}{}metric \"{}\"; they have {}", phase,
                     phase.empty() ? "" : " ", metric,
                     names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
}

}  // namespace nanwatch
