#include "serve/series_route.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "series/text.h"
#include "util/error.h"

namespace nanwatch {
namespace {

struct SeriesQuery {
  SeriesSelection selection;
  CurveRequest curve;
  bool csv = false;
};

template <typename Number>
Number number_from(const std::string& name, std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) {
    throw Error("{} must be a number, not \"{}\"", name, text);
  }
  return number;
}

void set_parameter(SeriesQuery& query, const std::string& name, const std::string& value) {
  const auto whole = [&] { return number_from<std::int64_t>(name, value); };
  Position& bound = name.starts_with("from_") ? query.curve.from : query.curve.to;
  if (name == "metric") {
    query.curve.metric = value;
  } else if (name == "phase") {
    if (value != "train" && value != "validation") throw Error("phase must be train or validation");
    query.curve.phase = value;
  } else if (name == "format") {
    if (value != "json" && value != "csv") throw Error("format must be json or csv");
    query.csv = value == "csv";
  } else if (name == "attempt") {
    query.selection.attempt = whole();
  } else if (name == "rank") {
    query.selection.rank = whole();
  } else if (name == "points") {
    query.curve.points = whole();
    if (query.curve.points < kFewestPoints || query.curve.points > kMostPoints) {
      throw Error("points must be from {} to {}", kFewestPoints, kMostPoints);
    }
  } else if (name == "from_step" || name == "to_step") {
    bound.step = whole();
  } else if (name == "from_epoch" || name == "to_epoch") {
    bound.epoch = number_from<double>(name, value);
  } else {
    throw Error(
        "there is no parameter \"{}\"; there are metric, phase, rank, attempt, points, format, "
        "from_epoch, from_step, to_epoch and to_step",
        name);
  }
}

http::Response answer(const std::string& database, SeriesQuery query,
                      const std::function<void()>& check) {
  SeriesReader reader(database, query.selection, check);
  if (reader.empty() && reader.pruned()) {
    return http::error_response(404, "retention has dropped the series of this run");
  }
  if (query.curve.metric.empty()) query.curve.metric = reader.main_metric(query.curve.phase);
  const Curve curve = std::move(read_curves(reader, {query.curve}).front());
  // No records is no mistake: storage follows detection by a moment.
  if (!reader.empty()) {
    const std::string missing = missing_metric_text(reader, curve.metric, query.curve.phase);
    if (!missing.empty()) return http::error_response(404, missing);
  }
  if (query.csv) return {200, "text/csv; charset=utf-8", curve_csv(curve)};
  return {200, "application/json", json_text(curve_json(curve, query.selection, reader)) + '\n'};
}

}  // namespace

http::Reply series_reply(const std::string& database, const std::string& run,
                         const Verdict& verdict, const std::map<std::string, std::string>& query) {
  SeriesQuery asked{.selection = {.run = run, .attempt = verdict.latest().number}};
  // Grafana sends a variable that is not set as an empty value.
  for (const auto& [name, value] : query) {
    if (!value.empty()) set_parameter(asked, name, value);
  }
  const std::int64_t attempt = *asked.selection.attempt;
  if (attempt != verdict.latest().number && (attempt < 1 || attempt > verdict.latest().number)) {
    return http::error_response(404, fmt::format("there is no attempt {}; the latest is {}",
                                                 attempt, verdict.latest().number));
  }
  if (asked.curve.metric.empty() && attempt == verdict.latest().number &&
      asked.curve.phase != "validation") {
    asked.curve.metric = verdict.loss_metric;
  }
  if (database.empty()) {
    return http::error_response(404, "this daemon has no database, so it keeps no series");
  }
  return http::Deferred{http::Deferred::Lane::kDisk,
                        [=](const auto& check) { return answer(database, asked, check); }};
}

}  // namespace nanwatch
