#include "serve/routes.h"

#include <doctest/doctest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "render/rank_map.h"
#include "render/verdict_json.h"
#include "serve/fixtures.h"
#include "serve/url.h"

namespace nanwatch {
namespace {

struct Site {
  [[nodiscard]] http::Response get(const http::Request& request) const {
    const http::Reply reply = routes(request);
    const auto* deferred = std::get_if<http::Deferred>(&reply);
    return deferred != nullptr ? deferred->work([] {}) : std::get<http::Response>(reply);
  }
  [[nodiscard]] Json json(const std::string& target) const {
    return Json::parse(get({target}).body);
  }
  [[nodiscard]] bool has_sample(const std::string& start) const {
    return get({"/metrics"}).body.find("\nnanwatch_" + start) != std::string::npos;
  }

  std::shared_ptr<DaemonStatus> status = std::make_shared<DaemonStatus>();
  Routes routes{.status = [this] { return status; }};
};

// `origin` goes bad at step 100, and the others at `others`, if ever.
Verdict diverged_verdict(Rank ranks, Rank origin, std::optional<std::int64_t> others) {
  Verdict verdict = healthy_verdict(ranks);
  verdict.latest().status = Status::kDiverged;
  verdict.latest().onset = Onset{{.position = {.step = 100}}};
  verdict.latest().last_finite = Citation{.position = {.step = 90}};
  if (others != 100) verdict.latest().spread.origin_ranks = {origin};
  for (WorkerState& worker : verdict.latest().workers) {
    if (worker.rank != origin && !others) continue;
    worker.first_bad = Position{.step = worker.rank == origin ? 100 : others};
    worker.last_bad = worker.last;
    worker.bad_now = true;
    worker.loss = NAN;
  }
  return verdict;
}

// The steps, with "-" for a stretch, then a line for each row.
std::string picture_of(const Verdict& verdict) {
  const RankMap map = rank_map(verdict.latest());
  std::string picture;
  for (const auto& column : map.columns) {
    picture += column.until ? "- " : fmt::format("{} ", *column.from.step);
  }
  for (const RankMap::Row& row : map.rows) {
    picture += '\n';
    for (const auto& [good, bad] : row.cells) picture += " .#~"[(good > 0) + 2 * (bad > 0)];
    picture += (row.named ? " ! " : " ") + row.label;
  }
  return picture;
}

TEST_CASE("a run of any name is listed, the troubled first, with a route to its verdict") {
  Site site;
  Verdict odd = diverged_verdict(2, 1, {});
  odd.run = "z/ ?%+\xff";
  site.status->runs = {run_of(healthy_verdict(2)), run_of(odd)};
  const Json first = site.json("/api/v1/runs")["runs"][0];
  CHECK(first["status"] == "diverged");
  CHECK(site.get({first["url"]}).body == verdict_json_text(odd) + '\n');
  CHECK(site.get({"/api/v1/runs/other"}).status == 404);
  CHECK(site.get({"/api/v1/runs/exp/more"}).status == 404);
  CHECK(site.get({"/api/v1/runs/%4"}).status == 400);
}

TEST_CASE("storage trouble and stuck files show in /healthz and /metrics") {
  Site site;
  CHECK(site.get({"/healthz"}).status == 200);
  CHECK(site.has_sample("storage_failing 0\n"));
  site.status->health = {.storage_problem = "disk full", .stuck_files = {"a.log"}};
  CHECK(site.get({"/healthz"}).status == 503);
  CHECK(site.json("/healthz")["problems"] ==
        Json::array({"storage: disk full", "a read of a.log has not returned"}));
  CHECK(site.has_sample("storage_failing 1\n"));
  CHECK(site.has_sample("stuck_files 1\n"));
}

TEST_CASE("one bad rank in thousands shows in the aggregate and gets a series") {
  Site site;
  site.status->runs = {run_of(diverged_verdict(4096, 3000, {}))};
  CHECK(site.has_sample("loss{run=\"exp\"} N"));
  CHECK(site.has_sample("onset_step{run=\"exp\"} 100\n"));
  CHECK(site.has_sample("rank_bad{run=\"exp\",rank=\"3000\"} 1\n"));
  CHECK(site.has_sample("rank_loss{run=\"exp\",rank=\"14\"} 0.5\n"));
  CHECK(!site.has_sample("rank_loss{run=\"exp\",rank=\"15\"}"));
  CHECK(site.has_sample("ranks_omitted{run=\"exp\"} 4080\n"));
  CHECK(!site.has_sample("grad_norm"));
}

TEST_CASE("the latch holds after a recovery, and counters start at 0") {
  Site site;
  Verdict verdict;
  verdict.run = "a\"\n\xff";
  site.status->runs = {run_of(verdict)};
  const std::string labels = "{run=\"a\\\"\\\\x0a\uFFFD\"}";
  CHECK(site.has_sample("diverged_latched" + labels + " 0\n"));
  CHECK(site.has_sample("nonfinite_records_total" + labels + " 0\n"));
  CHECK(site.has_sample("recognised" + labels + " 0\n"));
  verdict.latest().status = Status::kRecovered;
  site.status->runs = {run_of(verdict)};
  CHECK(site.has_sample("diverged_latched" + labels + " 1\n"));
  CHECK(site.has_sample("diverged" + labels + " 0\n"));
}

TEST_CASE("a token guards all but the empty page") {
  Site site;
  site.routes.access.token = "secret";
  for (const std::string target : {"/healthz", "/metrics", "/api/v1/runs"}) {
    for (const std::string wrong :
         {"", "Bearer ", "Bearer secre", "Bearer secretsecret", "secret"}) {
      CHECK(site.get({target, "", wrong}).status == 401);
    }
    CHECK(site.get({target, "", "bearer secret"}).status == 200);
  }
  CHECK(site.get({"/"}).status == 200);

  const TempDir folder;
  CHECK(read_token(folder.write("saved", "\xEF\xBB\xBF secret\r\n")) == "secret");
  CHECK_THROWS(std::ignore = read_token(folder.write("empty", "\n")));
  CHECK_THROWS(std::ignore = read_token(folder.write("words", "Bearer secret")));
}

TEST_CASE("an open server on loopback does not answer under a web site's name") {
  Site site;
  site.routes.access.loopback = true;
  for (const std::string host : {"localhost:80", "127.0.0.1:9626", "[::1]:9626", "node07", ""}) {
    CHECK(site.get({"/healthz", host}).status == 200);
  }
  CHECK(site.get({"/healthz", "site.example:9626"}).status == 403);
}

TEST_CASE("the series route names what is wrong with a query") {
  SeriesDatabase database;
  database.add("0, 1", 3, "1, NULL, i, 0.1, iif(i = 2, 'nan', i)");
  Site site;
  site.status->runs = {run_of(healthy_verdict(1))};
  const std::string route = "/api/v1/runs/exp/series?";
  CHECK(site.json(route)["error"] == "this daemon has no database, so it keeps no series");
  site.routes.database = database.path();
  CHECK(site.json(route + "rank=&from_step=2")["rows"].dump() ==
        R"([{"x":2,"epoch":null,"step":2,"rank":0,"kind":"nan","min":null,"mean":null,)"
        R"("max":null,"nonfinite":1,"count":1,"peak":null}])");
  CHECK(site.json(route + "metric=elsewhere")["error"] ==
        "these records have no metric \"elsewhere\"; they have lr, loss");
  CHECK(site.get({route + "attempt=2"}).status == 404);
  for (const std::string bad : {"points=1", "points=20001", "rank=x", "ranks=1", "to_epoch=nan"}) {
    CHECK(site.get({route + bad}).status == 400);
  }
  database.connection().execute("DELETE FROM records; UPDATE runs SET pruned = 1");
  CHECK(site.json(route)["error"] == "retention has dropped the series of this run");
}

TEST_CASE("the rank map tells the kinds of spread apart at any size") {
  CHECK(picture_of(diverged_verdict(2, 1, 100)) ==
        "0 - 90 100 - 200 \n...### rank 0\n...### rank 1");
  CHECK(picture_of(diverged_verdict(2, 1, 110)) ==
        "0 - 90 100 110 - 200 \n....### rank 0\n...#### ! rank 1");
  CHECK(picture_of(diverged_verdict(4096, 7, 100)) == "0 - 90 100 - 200 \n...### ranks 0-4095");
  CHECK(picture_of(diverged_verdict(4096, 7, 130)) ==
        "0 - 90 100 - 130 - 200 \n...##### ! rank 7\n.....### ranks 0-6, 8-4095");
  CHECK(picture_of(diverged_verdict(4096, 7, {})) ==
        "0 - 90 100 - 200 \n...### ! rank 7\n...... ranks 0-6, 8-4095");

  Verdict stalled = healthy_verdict(100);
  stalled.latest().workers[9].last.step = 190;
  stalled.latest().suspect_ranks = {9};
  CHECK(picture_of(stalled) == "0 - 190 200 \n...  ! rank 9\n.... ranks 0-8, 10-99");

  Verdict scattered = diverged_verdict(4096, 0, 110);
  for (WorkerState& worker : scattered.latest().workers) {
    worker.first_bad->step = 100 + *worker.rank;
    worker.last_bad->step = worker.last.step = 9000;
  }
  CHECK(rank_map(scattered.latest()).rows.size() == 10);
  CHECK(rank_map(healthy_verdict(1).latest()).rows.empty());
}

}  // namespace
}  // namespace nanwatch
