#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "series/axis.h"
#include "series/reader.h"

// Downsampling that loses no spike and no NaN: every value counts towards exactly one point.
namespace nanwatch {

inline constexpr std::int64_t kFewestPoints = 2;
inline constexpr std::int64_t kMostPoints = 20000;

struct CurveRequest {
  std::string metric;
  std::string phase;           // Empty: training, or validation if the metric is only there.
  std::int64_t points = 1000;  // At most; from kFewestPoints to kMostPoints.
  Position from;               // Both inclusive. A missing part does not limit.
  Position to;
};

// The values of a stretch of positions, over all selected ranks.
struct CurvePoint {
  // Of the stretch's most telling value: the first that is not finite, or else the greatest.
  double x = 0;
  AxisPosition place;
  Position position;
  std::optional<Rank> rank;
  std::int64_t line = 0;
  double value = 0;

  std::int64_t finite = 0;
  std::int64_t nonfinite = 0;
  // Of the finite values.
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;
  // Where `max` is. A spike often comes just before a NaN, which then takes the fields above.
  Position peak_position;
  std::optional<Rank> peak_rank;

  [[nodiscard]] double mean() const;
};

struct Curve {
  std::string metric;
  std::string phase;
  SeriesAxis::Kind axis = SeriesAxis::Kind::kStep;
  bool exact = true;               // Each point stands for one position.
  std::vector<CurvePoint> points;  // By strictly ascending x.
};

// One curve for each request, in one scan. The reader must be limited to one attempt. A position
// has the same x in every curve of the same selection, whatever the metric and range.
[[nodiscard]] std::vector<Curve> read_curves(SeriesReader& reader,
                                             const std::vector<CurveRequest>& requests);

}  // namespace nanwatch
