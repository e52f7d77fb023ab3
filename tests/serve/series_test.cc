#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "series/text.h"
#include "serve/fixtures.h"
#include "util/error.h"

namespace nanwatch {
namespace {

Curve curve_of(const SeriesDatabase& database, const CurveRequest& request,
               std::optional<std::int64_t> rank = {}) {
  SeriesReader reader(database.path(), {"exp", 1, rank});
  return read_curves(reader, {request}).front();
}

std::vector<double> xs_of(const Curve& curve) {
  std::vector<double> xs;
  xs.reserve(curve.points.size());
  for (const CurvePoint& point : curve.points) xs.push_back(point.x);
  return xs;
}

TEST_CASE("the reader gives what the view gives") {
  SeriesDatabase database;
  database.add("0, 1", 20000, "1 + (i % 7 = 6), 1, i, nullif(i % 3, 0), iif(i = 5, 'nan', i)");
  database.add("0, 1", 30, "1, 1, 19990 + i, 1, -9e999", "1, 19999");
  database.add("NULL, 1", 5, "1, NULL, i, 1, 2", "NULL, 2");
  database.add("1, NULL", 5, "1, 1, i, 1, 2");  // A copy.
  database.add("0, 2", 5, "1, 0.5, NULL, 1, 2");

  std::multiset<std::string> expected;
  auto rows = database.connection().prepare(
      "SELECT printf('%d %d %d %s %s %s', attempt, ifnull(rank, -1), ifnull(step, -1), phase, "
      "metric, iif(kind = 'finite', printf('%d', value), kind)) FROM series "
      "WHERE value IS NOT NULL OR kind = 'nan'");
  while (rows.next()) expected.emplace(rows.bytes(0));

  SeriesReader reader(database.path(), {"exp"});
  std::multiset<std::string> got;
  reader.scan(reader.metrics(), SeriesReader::Times::kRead, [&](const StoredRow& row) {
    for (const auto& [index, value] : row.values) {
      const StoredMetric& metric = reader.catalogue()[index];
      got.insert(fmt::format("{} {} {} {} {} {}", row.attempt, row.rank.value_or(-1),
                             row.position.step.value_or(-1), metric.phase, metric.name, value));
    }
  });
  CHECK(got.size() > 30000);
  CHECK((got == expected));
  CHECK(reader.metrics().size() == 4);
  CHECK(reader.main_metric() == "loss");
}

TEST_CASE("downsampling keeps the spike, the dip and every non-finite value") {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (const std::string_view position : {"NULL, i", "i / 700, i % 700 * 50", "i / 2, i",
                                          "i / 2, i % 2", "i / 3 / 100.0, NULL", "NULL, NULL"}) {
    const auto spike = random() % 1000;
    const auto bad = 4000 + random() % 900;
    SeriesDatabase database;
    database.add("0, 1", 5000, fmt::format("1, {}, 0, 1", position));
    database.add(
        "1, 1", 5000,
        fmt::format("1, {}, 0, CASE i WHEN {} THEN 80 WHEN 2500 THEN -3 WHEN {} THEN 'nan' "
                    "WHEN {} + 1 THEN 9e999 ELSE 1 END",
                    position, spike, bad, bad));
    const Curve whole = curve_of(database, {.metric = "loss", .points = kMostPoints});
    REQUIRE(whole.points.size() == 5000);
    CHECK(whole.exact);
    for (const std::int64_t limit : {2, 3, 50, 999}) {
      CAPTURE(std::string(position));
      CAPTURE(limit);
      const Curve curve = curve_of(database, {.metric = "loss", .points = limit});
      const auto& points = curve.points;
      CHECK(!curve.exact);
      CHECK(std::ssize(points) <= limit);
      CHECK(std::ssize(points) >= limit / 3);
      CHECK((std::ranges::adjacent_find(points, std::greater_equal{}, &CurvePoint::x) ==
             points.end()));
      std::int64_t finite = 0;
      std::int64_t nonfinite = 0;
      for (const CurvePoint& point : points) {
        finite += point.finite;
        nonfinite += point.nonfinite;
      }
      CHECK(finite == 9998);
      CHECK(nonfinite == 2);
      CHECK(std::ranges::min(points, {}, &CurvePoint::min).min == -3);
      const CurvePoint peak = std::ranges::max(points, {}, &CurvePoint::max);
      CHECK(peak.max == 80);
      if (peak.nonfinite == 0) CHECK(peak.x == whole.points[spike].x);
      const auto first_bad = std::ranges::find_if(points, &CurvePoint::nonfinite);
      CHECK(first_bad->x == whole.points[bad].x);
      CHECK(first_bad->rank == 1);
      CHECK(std::isnan(first_bad->value));
    }
  }
}

TEST_CASE("x is the step where that ascends, and counts on where it does not") {
  using Kind = SeriesAxis::Kind;
  const auto check = [](std::string_view position, Kind kind, const std::vector<double>& xs) {
    SeriesDatabase database;
    database.add("NULL, 1", 4, fmt::format("1, {}, 0, 1", position));
    const Curve curve = curve_of(database, {"loss"});
    CHECK(curve.axis == kind);
    CHECK(xs_of(curve) == xs);
  };
  check("NULL, i * 10", Kind::kStep, {0, 10, 20, 30});
  check("i / 2, 100 + i", Kind::kStep, {100, 101, 102, 103});
  check("i / 2, i % 2 * 50", Kind::kTotalSteps, {0, 50, 51, 101});
  check("i / 2, 50 + i % 2 * 50", Kind::kTotalSteps, {50, 100, 150, 200});
  check("i / 2, iif(i = 1, NULL, i + 7)", Kind::kStep, {7, 9, 10});
  check("i, 0", Kind::kTotalSteps, {0, 1, 2, 3});
  check("i / 2 * 0.01, NULL", Kind::kRecord, {0, 1, 2, 3});
  check("NULL, NULL", Kind::kRecord, {0, 1, 2, 3});
}

TEST_CASE("ranks share one axis, though one starts late and its files were found out of order") {
  SeriesDatabase database;
  database.add("0, 1", 4, "1, 1 + i / 2, i % 2 * 50, 0, 1");
  database.add("1, 1", 1, "1, 2, 50, 0, 3");
  database.add("1, 1", 1, "1, 2, 0, 0, 2");
  CHECK(curve_csv(curve_of(database, {"loss"})) ==
        "x,epoch,step,rank,kind,min,mean,max,nonfinite,count\n"
        "0,1,0,0,finite,1,1,1,0,1\n50,1,50,0,finite,1,1,1,0,1\n"
        "51,2,0,1,finite,1,1.5,2,0,2\n101,2,50,1,finite,1,2,3,0,2\n");
  CHECK(xs_of(curve_of(database, {.metric = "loss", .from = {1, 50}, .to = {2, 0}})) ==
        std::vector<double>{50, 51});
  CHECK(curve_of(database, {"loss"}, 1).points.size() == 2);
}

TEST_CASE("validation lies where training stood") {
  SeriesDatabase database;
  // Each epoch has steps 0, 10 and 20, then two validation batches that count from 0.
  database.add("0, 1", 10, "1 + (i % 5 > 2), i / 5, iif(i % 5 > 2, i % 5 - 3, i % 5 * 10), i, 7");
  const Curve curve = curve_of(database, {"loss", "validation"});
  CHECK(xs_of(curve) == std::vector<double>{20, 41});
  CHECK(curve.points[1].mean() == 8.5);
  CHECK(curve_of(database, {"loss"}).phase == "train");
  CHECK(curve_of(database, {"wer"}).phase == "validation");

  SeriesDatabase only_validation;
  only_validation.add("0, 1", 3, "2, i, NULL, 1, 1");
  CHECK(xs_of(curve_of(only_validation, {"loss"})) == std::vector<double>{0, 1, 2});
}

TEST_CASE("a scan lets a writer in between batches, and can be ended there") {
  SeriesDatabase database;
  database.add("0, 1", 40000, "1, 1, i, 0, 1");
  SeriesReader reader(database.path(), {"exp"}, [&] {
    database.connection().execute("UPDATE runs SET updated = 5");
    throw Error("enough");
  });
  int rows = 0;
  CHECK_THROWS_WITH(reader.scan({}, SeriesReader::Times::kSkip, [&](const auto&) { ++rows; }),
                    "enough");
  CHECK(rows < 40000);
}

TEST_CASE("text in CSV stays one inert field") {
  CHECK(csv_field("cost:ctc") == "cost:ctc");
  CHECK(csv_field("a,\"b\"") == "\"a,\"\"b\"\"\"");
  CHECK(csv_field("=1+1") == "'=1+1");
  CHECK(csv_field("\t@sum") == "' @sum");
  CHECK(csv_field("a\nb\x1b") == "a\\x0ab\\x1b");
}

}  // namespace
}  // namespace nanwatch
