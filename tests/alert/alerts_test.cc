#include "alert/alerts.h"

#include <doctest/doctest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "alert/runs.h"
#include "support/temp_dir.h"
#include "util/files.h"
#include "util/process.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Kind = Destination::Kind;

constexpr WallTime kNow{2h};

std::string told(AlertPlanner& news, const TestRun& run) {
  std::string names;
  for (const Notice& notice : news.observe(run.status(), kNow)) {
    names += (names.empty() ? "" : " ") + std::string(name_of(notice.update));
  }
  return names;
}

Json body_of(const TestRun& run, Kind kind, Update update = Update::kOpened) {
  return Json::parse(notice_body({.update = update,
                                  .verdict = run.status().verdict,
                                  .incident = run.incidents.back(),
                                  .time = kNow},
                                 kind));
}

TEST_CASE("an incident is told once, then its spread, its scan and its recovery") {
  AlertPlanner news("", true);
  TestRun run;
  CHECK(told(news, run).empty());
  CHECK(told(news, run.diverge()) == "opened");
  CHECK(told(news, run.bad_line()).empty());
  run.verdict.latest().spread.kind = SpreadKind::kStaggered;
  CHECK(told(news, run) == "spread");
  run.verdict.resume.state = ResumeAdvice::State::kDone;
  CHECK(told(news, run) == "scanned");
  CHECK(told(news, run.confirm()).empty());
  CHECK(told(news, run.recover()) == "recovered");
  CHECK(told(news, run).empty());
}

TEST_CASE("a spread that keeps changing is told at most twice") {
  AlertPlanner news("", true);
  TestRun run;
  REQUIRE(told(news, run.diverge()) == "opened");
  int updates = 0;
  for (int turn = 0; turn < 10; ++turn) {
    run.verdict.latest().spread.kind =
        turn % 2 == 0 ? SpreadKind::kIsolated : SpreadKind::kStaggered;
    updates += told(news, run).empty() ? 0 : 1;
  }
  CHECK(updates == 2);
}

TEST_CASE("an incident that keeps coming back is told twice more, and then when it is confirmed") {
  AlertPlanner news("", true);
  TestRun run;
  std::string all = told(news, run.diverge());
  for (int turn = 0; turn < 10; ++turn) {
    all += told(news, run.recover());
    run.incidents[0].state = Incident::State::kOpen;
    all += told(news, run.bad_line());
  }
  CHECK(all == "openedrecoveredreopenedrecoveredreopenedrecovered");
  CHECK(told(news, run.confirm()) == "reopened");
}

TEST_CASE("a NaN that came and went between two reads is still told") {
  AlertPlanner news("", true);
  CHECK(told(news, TestRun().diverge().recover()) == "recovered");
}

TEST_CASE("a rule without the action alert tells nothing") {
  AlertPlanner news("", true);
  TestRun run;
  run.diverge().incidents[0].alerts = false;
  CHECK(told(news, run).empty());
  CHECK(told(news, run.recover()).empty());
}

TEST_CASE("trouble in old logs is told only if it goes on") {
  AlertPlanner news("", true);
  TestRun run;
  run.fresh = false;
  CHECK(told(news, run.diverge()).empty());
  run.fresh = true;
  CHECK(told(news, run).empty());  // One rank of a relaunch has logged a good record.
  SUBCASE("it goes on") { CHECK(told(news, run.bad_line()) == "opened"); }
  SUBCASE("it does not") { CHECK(told(news, run.recover()).empty()); }
}

TEST_CASE("a restart repeats nothing, and tells what it missed") {
  AlertPlanner before("", true);
  TestRun run;
  SUBCASE("already told") {
    REQUIRE(told(before, run.diverge()) == "opened");
    AlertPlanner after(before.memory(), true);
    CHECK(told(after, run).empty());
    run.incidents[0].state = Incident::State::kSuperseded;
    CHECK(told(after, run) == "superseded");
  }
  SUBCASE("missed") {
    REQUIRE(told(before, run).empty());
    run.diverge().fresh = false;
    AlertPlanner after(before.memory(), true);
    CHECK(told(after, run) == "opened");
    AlertPlanner bound_to_a_new_launch(before.memory(), false);
    CHECK(told(bound_to_a_new_launch, run).empty());
  }
  SUBCASE("old at first sight") {
    run.diverge().fresh = false;
    REQUIRE(told(before, run).empty());
    AlertPlanner after(before.memory(), true);
    CHECK(told(after, run).empty());
  }
}

TEST_CASE("Alertmanager is reminded of open incidents, and briefly of closed ones") {
  AlertPlanner news("", true);
  TestRun run;
  told(news, run.diverge());
  CHECK(news.standing(run.status(), kNow + 100h).size() == 1);
  told(news, run.recover());
  CHECK(news.standing(run.status(), kNow + 4min).size() == 1);
  CHECK(news.standing(run.status(), kNow + 6min).empty());
}

TEST_CASE("an Alertmanager alert keeps its labels, and ends only when its incident does") {
  TestRun run;
  const Json opened = body_of(run.diverge(), Kind::kAlertmanager)[0];
  CHECK(opened["labels"].dump() ==
        R"({"alertname":"NanwatchDivergence","run":"exp","incident":"i1","severity":"critical"})");
  CHECK(opened["startsAt"] == "1970-01-01T00:59:00.000Z");
  CHECK(opened["endsAt"] == "1970-01-08T02:00:00.000Z");
  const Json closed = body_of(run.recover(), Kind::kAlertmanager, Update::kRecovered)[0];
  CHECK(closed["labels"] == opened["labels"]);
  CHECK(closed["endsAt"] == "1970-01-01T01:59:30.000Z");
}

TEST_CASE("log text cannot mention, link, format or overflow in Slack") {
  TestRun run;
  run.diverge().incidents[0].summary = "<!channel> <http://x|y> a&b \x1b[2J \xff";
  run.verdict.latest().onset->values = std::string(5000, '&');
  const Json body = body_of(run, Kind::kSlack);
  CHECK(body["text"].get<std::string>().starts_with(
      "exp: &lt;!channel&gt; &lt;http://x|y&gt; a&amp;b \\x1b[2J "));
  CHECK(body["mrkdwn"] == false);
  CHECK(body.dump().find('<') == std::string::npos);
  REQUIRE(body["blocks"].size() > 2);
  for (const Json& block : body["blocks"]) {
    const Json& text = block.contains("text") ? block["text"] : block["elements"][0];
    CHECK(text["type"] == "plain_text");
    CHECK(text["text"].get<std::string>().size() <= 3000);
  }
}

TEST_CASE("URLs come from a file as an editor saved it") {
  const TempDir dir;
  const std::string file =
      dir.write("urls", "\xEF\xBB\xBF# ours\r\n http://127.0.0.1:1/a \r\n\r\nhttp://127.0.0.1:1/b");
  const auto found =
      web_destinations(Kind::kSlack, {"@" + file, "http://127.0.0.1:1/a"}, "--slack");
  REQUIRE(found.size() == 2);
  CHECK(found[0].url == "http://127.0.0.1:1/a");
  CHECK(found[1].label == "slack 2");
  CHECK(found[0].id() != found[1].id());
  CHECK_THROWS_WITH(std::ignore = web_destinations(Kind::kSlack, {"file:///x"}, "--slack"),
                    doctest::Contains("--slack: not an http:// or https:// URL"));
}

TEST_CASE("Alertmanager's address works with or without its route") {
  for (const char* given :
       {"http://127.0.0.1:1/am", "http://127.0.0.1:1/am/", "http://127.0.0.1:1/am/api/v2/alerts"}) {
    CHECK(web_destinations(Kind::kAlertmanager, {given}, "")[0].url ==
          "http://127.0.0.1:1/am/api/v2/alerts");
  }
}

TEST_CASE("an outbox keeps what is undelivered for the next one, in order") {
  const TempDir dir;
  const Destination hook =
      hook_destination({"sh", "-c", R"(test -e "$0/up" && cat >>"$0/got")", dir.path()});
  MemoryStore key_values;
  Health health;
  {
    Outbox first(hook, key_values, {.first_wait = 1h, .longest_wait = 1h});
    for (const char* body : {"1", "2", "3"}) first.send(body);
    REQUIRE(eventually([&] { return first.report(health = {}), health.alerts_failed == 1; }));
    CHECK(health.alerts_pending == 3);
  }
  dir.write("up", "");
  const Outbox second(hook, key_values, {});
  REQUIRE(eventually([&] { return second.pending() == 0; }));
  CHECK(read_small_file(dir.path("got"), 100) == "1\n2\n3\n");
  CHECK(key_values.read("").empty());
}

TEST_CASE("a hook that always fails is given up on") {
  MemoryStore key_values;
  Outbox outbox(hook_destination({"false"}), key_values, {.first_wait = 1ms, .hook_tries = 3});
  outbox.send("1");
  REQUIRE(eventually([&] { return outbox.pending() == 0; }));
  Health health;
  outbox.report(health);
  CHECK(health.alerts_failed == 3);
  CHECK(health.alerts_sent == 0);
}

TEST_CASE("an outbox is bounded, and a hung destination does not hold up its end") {
  MemoryStore key_values;
  Outbox outbox(hook_destination({"sleep", "1000"}), key_values,
                {.timeout = 1h, .most_waiting = 3});
  for (const char* body : {"1", "2", "3", "4", "5"}) outbox.send(body);
  std::string kept;
  for (const auto& [key, body] : key_values.read("")) kept += body;
  CHECK(kept == "145");
}

TEST_CASE("alerts for a destination that is no longer given are kept for a week") {
  MemoryStore key_values;
  key_values.put("alerts/outbox/slack-0/000000000001000", "{}");
  review_leftovers(key_values, {}, WallTime(std::chrono::days(6)));
  CHECK(key_values.read("").size() == 1);
  review_leftovers(key_values, {}, WallTime(std::chrono::days(8)));
  CHECK(key_values.read("").empty());
}

TEST_CASE("a command gets its input, need not read it, and is ended at the limit") {
  CHECK(run_command({"cat"}, "$(x)", 1min).output == "$(x)");
  CHECK(run_command({"true"}, std::string(1 << 22, 'x'), 1min).failure.empty());
  CHECK(run_command({"sh", "-c", "echo no >&2; exit 4"}, "", 1min).failure ==
        "sh exited with status 4: no");
  CHECK(run_command({"sleep", "1000"}, "", 10ms).failure.starts_with("sleep did not finish"));
}

}  // namespace
}  // namespace nanwatch
