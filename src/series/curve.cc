#include "series/curve.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace nanwatch {
namespace {

bool tells_more(const CurvePoint& a, const CurvePoint& b) {
  if ((a.nonfinite > 0) != (b.nonfinite > 0)) return a.nonfinite > 0;
  if (a.nonfinite == 0 && a.value != b.value) return a.value > b.value;
  return a.place < b.place;
}

void merge(CurvePoint& into, const CurvePoint& other) {
  if (tells_more(other, into)) {
    into.x = other.x;
    into.place = other.place;
    into.position = other.position;
    into.rank = other.rank;
    into.line = other.line;
    into.value = other.value;
  }
  if (other.max > into.max) {
    into.peak_position = other.peak_position;
    into.peak_rank = other.peak_rank;
  }
  into.finite += other.finite;
  into.nonfinite += other.nonfinite;
  into.min = std::min(into.min, other.min);
  into.max = std::max(into.max, other.max);
  into.sum += other.sum;
}

// Gathers values into cells whose width doubles whenever there are too many, first along the step
// and then along the epoch. So one pass is enough, and cells stay put while a run grows.
class Downsampler {
 public:
  explicit Downsampler(std::int64_t limit) : limit_(limit) {}

  void add(const CurvePoint& point) {
    const AxisPosition cell = cell_of(point.place);
    if (current_ != nullptr && current_->first == cell) {
      merge(current_->second, point);
      return;
    }
    put(cell, point);
    while (std::ssize(cells_) > limit_) coarsen();
  }

  [[nodiscard]] bool exact() const { return step_shift_ == 0; }

  [[nodiscard]] std::vector<CurvePoint> points(const SeriesAxis& axis) const {
    std::vector<CurvePoint> points;
    for (auto [cell, point] : cells_) {
      point.x = axis.x(point.place);
      if (!points.empty() && point.x <= points.back().x) {
        point.x = points.back().x;
        merge(points.back(), point);
      } else {
        points.push_back(point);
      }
    }
    return points;
  }

 private:
  static constexpr int kWholeEpochs = 63;

  [[nodiscard]] AxisPosition cell_of(const AxisPosition& place) const {
    if (epoch_width_ == 0) return {place.epoch, place.step >> step_shift_};
    return {std::floor(place.epoch / epoch_width_), 0};
  }

  void put(const AxisPosition& cell, const CurvePoint& point) {
    const std::size_t before = cells_.size();
    current_ = &*cells_.try_emplace(cells_.end(), cell, point);
    if (cells_.size() == before) merge(current_->second, point);
  }

  void coarsen() {
    const auto wide = [](const auto& entry) { return entry.first.step > 0; };
    if (step_shift_ < kWholeEpochs) {
      step_shift_ = std::ranges::any_of(cells_, wide) ? step_shift_ + 1 : kWholeEpochs;
    } else {
      epoch_width_ = epoch_width_ == 0 ? 0x1p-20 : epoch_width_ * 2;
    }
    std::map<AxisPosition, CurvePoint> finer;
    finer.swap(cells_);
    for (const auto& [cell, point] : finer) put(cell_of(point.place), point);
  }

  std::int64_t limit_;
  int step_shift_ = 0;
  double epoch_width_ = 0;
  std::map<AxisPosition, CurvePoint> cells_;
  std::pair<const AxisPosition, CurvePoint>* current_ = nullptr;
};

// One request in one phase.
struct PendingCurve {
  std::size_t request = 0;
  std::size_t metric = 0;
  Downsampler cells;
};

CurvePoint point_of(const SeriesAxis::LocatedRow& at, const StoredRow& row, double value) {
  CurvePoint point{.place = at.place,
                   .position = at.position,
                   .rank = row.rank,
                   .line = row.line,
                   .value = value};
  if (std::isfinite(value)) {
    point.finite = 1;
    point.min = point.max = point.sum = value;
    point.peak_position = at.position;
    point.peak_rank = row.rank;
  } else {
    point.nonfinite = 1;
  }
  return point;
}

}  // namespace

double CurvePoint::mean() const {
  // The sum can round, or overflow, past the values themselves.
  return std::clamp(sum / static_cast<double>(finite), min, max);
}

std::vector<Curve> read_curves(SeriesReader& reader, const std::vector<CurveRequest>& requests) {
  const std::vector<StoredMetric>& catalogue = reader.catalogue();
  std::vector<PendingCurve> jobs;
  std::vector<std::size_t> wanted;
  std::vector<std::vector<std::size_t>> jobs_of_metric(catalogue.size());
  for (std::size_t metric = 0; metric < catalogue.size(); ++metric) {
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const CurveRequest& request = requests[i];
      if (catalogue[metric].name != request.metric) continue;
      if (!request.phase.empty() && catalogue[metric].phase != request.phase) continue;
      wanted.push_back(metric);
      jobs_of_metric[metric].push_back(jobs.size());
      jobs.push_back({i, metric, Downsampler(request.points)});
    }
  }

  SeriesAxis axis;
  reader.scan(wanted, SeriesReader::Times::kSkip, [&](const StoredRow& row) {
    const SeriesAxis::LocatedRow at = axis.locate(row);
    for (const auto& [metric, value] : row.values) {
      for (const std::size_t job : jobs_of_metric[metric]) {
        const CurveRequest& request = requests[jobs[job].request];
        if (is_before(at.position, request.from) || is_before(request.to, at.position)) continue;
        jobs[job].cells.add(point_of(at, row, value));
      }
    }
  });
  const SeriesAxis::Kind kind = axis.finish();

  std::vector<Curve> curves;
  curves.reserve(requests.size());
  for (const CurveRequest& request : requests) {
    curves.push_back({request.metric, request.phase.empty() ? "train" : request.phase, kind});
  }
  const std::vector<std::size_t> held = reader.metrics();
  std::vector<bool> has_training(requests.size());
  for (const PendingCurve& job : jobs) {
    if (has_training[job.request] || !std::ranges::binary_search(held, job.metric)) continue;
    Curve& curve = curves[job.request];
    curve.phase = catalogue[job.metric].phase;
    curve.exact = job.cells.exact();
    curve.points = job.cells.points(axis);
    has_training[job.request] = curve.phase == "train";
  }
  return curves;
}

}  // namespace nanwatch
