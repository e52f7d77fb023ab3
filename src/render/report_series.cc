#include "render/report_series.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "series/text.h"
#include "util/log.h"

namespace nanwatch {
namespace {

// These keep a report small enough to mail.
constexpr std::size_t kMostMetrics = 40;
constexpr std::size_t kEarlierAttemptsInDetail = 5;
constexpr std::int64_t kOutlinePoints = 128;
constexpr std::int64_t kLossPoints = 4096;
constexpr std::int64_t kOtherPoints = 1024;
constexpr std::int64_t kValuesEachSideOfOnset = 250;

// Rows as arrays take a third of the room of objects.
Json packed_rows(const Json& series) {
  Json rows = Json::array();
  for (const Json& row : series["rows"]) {
    Json& values = rows.emplace_back(Json::array());
    for (const Json& value : row) values.push_back(value);
  }
  return rows;
}

// The loss first, then what has a role, so that the limit drops the least useful.
std::vector<CurveRequest> every_metric(SeriesReader& reader, const std::string& loss) {
  std::vector<std::size_t> metrics = reader.metrics();
  std::ranges::sort(metrics, {}, [&](std::size_t index) {
    const StoredMetric& metric = reader.catalogue()[index];
    return std::tuple(metric.name != loss, metric.role == "other", metric.phase, index);
  });
  metrics.resize(std::min(metrics.size(), kMostMetrics));
  std::vector<CurveRequest> requests;
  for (const std::size_t index : metrics) {
    const StoredMetric& metric = reader.catalogue()[index];
    requests.push_back({metric.name, metric.phase, requests.empty() ? kLossPoints : kOtherPoints});
  }
  return requests;
}

// The stretch of a downsampled curve around `onset`.
CurveRequest close_up(const Curve& curve, const Position& onset, std::int64_t workers) {
  const std::vector<CurvePoint>& points = curve.points;
  auto first = std::ranges::find_if(points.begin(), points.end() - 1, [&](const CurvePoint& point) {
    return !is_before(point.position, onset);
  });
  auto last = first;
  const std::int64_t values = kValuesEachSideOfOnset * workers;
  const auto count = [](auto point) { return point->finite + point->nonfinite; };
  for (std::int64_t sum = 0; sum < values && first != points.begin();) sum += count(--first);
  for (std::int64_t sum = 0; sum < values && last + 1 != points.end();) sum += count(++last);
  return {curve.metric, curve.phase, kOtherPoints * 2, first->position, last->position};
}

// An earlier attempt has its loss, and the metric that went bad where that is another.
std::vector<CurveRequest> telling_metrics(SeriesReader& reader, const Attempt& attempt,
                                          std::int64_t points) {
  std::vector<CurveRequest> requests = {{.metric = reader.main_metric(), .points = points}};
  if (attempt.onset && !attempt.onset->metric.empty() &&
      attempt.onset->metric != requests[0].metric)
    requests.push_back({.metric = attempt.onset->metric, .points = points});
  return requests;
}

enum class CurveDetail { kOutline, kFull };

void add_attempt(const Verdict& verdict, const Attempt& attempt, CurveDetail detail,
                 const std::string& database, Json& all) {
  const SeriesSelection selection{.run = verdict.run, .attempt = attempt.number};
  SeriesReader reader(database, selection);
  if (attempt.number == verdict.latest().number && reader.pruned())
    log::warning("retention has dropped the series of {}, so the page has no curves", verdict.run);
  const std::vector<CurveRequest> requests =
      attempt.number == verdict.latest().number
          ? every_metric(reader, verdict.loss_metric)
          : telling_metrics(reader, attempt,
                            detail == CurveDetail::kFull ? kOtherPoints : kOutlinePoints);
  const std::optional<Citation> centre =
      attempt.onset && attempt.onset->position.known() ? attempt.onset : attempt.last_finite;
  std::vector<CurveRequest> close_ups;
  std::vector<std::size_t> owners;
  for (const Curve& curve : read_curves(reader, requests)) {
    if (curve.points.empty()) continue;
    if (!curve.exact && centre && detail == CurveDetail::kFull) {
      close_ups.push_back(close_up(curve, centre->position, std::ssize(attempt.workers)));
      owners.push_back(all.size());
    }
    Json series = curve_json(curve, selection, reader);
    series["columns"] = Json::array();
    for (const auto& cell : series["rows"][0].items()) series["columns"].push_back(cell.key());
    series["rows"] = packed_rows(series);
    series["close_up"] = Json::array();
    series["metrics"] = series["metrics"].size();
    all.push_back(std::move(series));
  }
  if (close_ups.empty()) return;
  auto owner = owners.begin();
  for (const Curve& curve : read_curves(reader, close_ups)) {
    all[*owner++]["close_up"] = packed_rows(curve_json(curve, selection, reader));
  }
}

}  // namespace

Json report_series(const Verdict& verdict, const std::string& database) {
  Json all = Json::array();
  add_attempt(verdict, verdict.latest(), CurveDetail::kFull, database, all);
  // Requeues must not crowd out the attempt that diverged.
  std::vector<const Attempt*> earlier;
  for (const Attempt& attempt : std::views::reverse(verdict.earlier())) earlier.push_back(&attempt);
  std::ranges::stable_partition(earlier,
                                [](const Attempt* each) { return each->onset.has_value(); });
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    add_attempt(verdict, *earlier[i],
                i < kEarlierAttemptsInDetail ? CurveDetail::kFull : CurveDetail::kOutline, database,
                all);
  }
  return all;
}

}  // namespace nanwatch
