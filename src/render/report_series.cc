#include "render/report_series.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "render/page_view.h"
#include "series/text.h"
#include "util/log.h"

namespace nanwatch {
namespace {

// These keep a report small enough to mail.
constexpr std::size_t kMostMetrics = 40;
constexpr std::size_t kEarlierAttemptsInDetail = 5;
constexpr std::size_t kMostRunsWithRanks = 32;
constexpr std::int64_t kOutlinePoints = 128;
constexpr std::int64_t kLossPoints = 4096;
constexpr std::int64_t kOtherPoints = 1024;
constexpr std::int64_t kValuesEachSideOfOnset = 250;

// What one of a page's runs may take. A few runs lose nothing, and a thousand take some 15 MB.
struct Room {
  explicit Room(std::size_t runs) : share(static_cast<std::int64_t>((runs + 3) / 4)) {}
  [[nodiscard]] std::int64_t points(std::int64_t most) const {
    return std::max(most / share, most / 32);
  }
  [[nodiscard]] std::size_t metrics() const {
    return std::max<std::size_t>(kMostMetrics / share, 4);
  }

  std::int64_t share;
};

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
std::vector<CurveRequest> every_metric(SeriesReader& reader, const std::string& loss, Room room) {
  std::vector<std::size_t> metrics = reader.metrics();
  std::ranges::sort(metrics, {}, [&](std::size_t index) {
    const StoredMetric& metric = reader.catalogue()[index];
    return std::tuple(metric.name != loss, metric.role == "other", metric.phase, index);
  });
  metrics.resize(std::min(metrics.size(), room.metrics()));
  std::vector<CurveRequest> requests;
  for (const std::size_t index : metrics) {
    const StoredMetric& metric = reader.catalogue()[index];
    requests.push_back(
        {metric.name, metric.phase, room.points(requests.empty() ? kLossPoints : kOtherPoints)});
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

enum class CurveDetail { kOutline, kFull, kEveryMetric };

class CurvePacker {
 public:
  CurvePacker(const Verdict& verdict, const std::string& database, Room room)
      : verdict_(verdict), database_(database), room_(room) {}

  void add(const Attempt& attempt, std::optional<Rank> rank, CurveDetail detail) {
    const SeriesSelection selection{.run = verdict_.run, .attempt = attempt.number, .rank = rank};
    SeriesReader reader(database_, selection);
    if (detail == CurveDetail::kEveryMetric && reader.pruned()) {
      log::warning("retention has dropped the series of {}, so the page has no curves",
                   verdict_.run);
    }
    const std::int64_t points = detail == CurveDetail::kFull ? kOtherPoints : kOutlinePoints;
    const std::vector<CurveRequest> requests =
        detail == CurveDetail::kEveryMetric
            ? every_metric(reader, verdict_.loss_metric, room_)
            : telling_metrics(reader, attempt, room_.points(points));
    const std::optional<Citation> centre =
        attempt.onset && attempt.onset->position.known() ? attempt.onset : attempt.last_finite;
    std::vector<CurveRequest> close_ups;
    std::vector<std::size_t> owners;
    for (const Curve& curve : read_curves(reader, requests)) {
      if (curve.points.empty()) continue;
      if (!curve.exact && centre && detail != CurveDetail::kOutline) {
        close_ups.push_back(
            close_up(curve, centre->position, rank ? 1 : std::ssize(attempt.workers)));
        close_ups.back().points = room_.points(close_ups.back().points);
        owners.push_back(packed_.size());
      }
      Json series = curve_json(curve, selection, reader);
      series["columns"] = Json::array();
      for (const auto& cell : series["rows"][0].items()) series["columns"].push_back(cell.key());
      series["rows"] = packed_rows(series);
      series["close_up"] = Json::array();
      series["metrics"] = series["metrics"].size();
      packed_.push_back(std::move(series));
    }
    if (close_ups.empty()) return;
    auto owner = owners.begin();
    for (const Curve& curve : read_curves(reader, close_ups))
      packed_[*owner++]["close_up"] = packed_rows(curve_json(curve, selection, reader));
  }

  [[nodiscard]] Json packed() && { return std::move(packed_); }

 private:
  const Verdict& verdict_;
  const std::string& database_;
  Room room_;
  Json packed_ = Json::array();
};

}  // namespace

Json report_series(const Verdict& verdict, const std::string& database, std::size_t runs_on_page) {
  CurvePacker curves(verdict, database, Room(runs_on_page));
  curves.add(verdict.latest(), {}, CurveDetail::kEveryMetric);
  // Requeues must not crowd out the attempt that diverged.
  std::vector<const Attempt*> earlier;
  for (const Attempt& attempt : std::views::reverse(verdict.earlier())) earlier.push_back(&attempt);
  std::ranges::stable_partition(earlier,
                                [](const Attempt* each) { return each->onset.has_value(); });
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    curves.add(*earlier[i], {},
               i < kEarlierAttemptsInDetail ? CurveDetail::kFull : CurveDetail::kOutline);
  }
  if (runs_on_page <= kMostRunsWithRanks) {
    for (const Rank rank : overlaid_ranks(verdict.latest()))
      curves.add(verdict.latest(), rank, CurveDetail::kFull);
  }
  return std::move(curves).packed();
}

}  // namespace nanwatch
