#include "detect/verdicts.h"

namespace nanwatch {
namespace {

using logs::Icefall;

TEST_CASE("a start line, a counter going back and a truncation each begin an attempt") {
  const std::string first = Icefall{}.records(0, 30, 20);
  const Icefall again{.start = 5000};
  Replay truncated;
  truncated.feed("a.log", first).truncate("a.log").feed("a.log", again.records(40, 45));
  for (const Verdict& verdict : {verdict_of(first + again.started() + again.records(40, 45)),
                                 verdict_of(first + again.records(10, 15)), truncated.finish()}) {
    CHECK(verdict.latest().number == 2);
    CHECK(verdict.total_records == 35);
    CHECK(gist(verdict) == "healthy");
    REQUIRE(verdict.earlier().size() == 1);
    CHECK(gist(verdict.earlier()[0]) == "diverged at 20 after 19, by value");
  }
}

TEST_CASE("a gap or a rotation does not") {
  const Icefall job;
  const Verdict verdict = verdict_on(
      {{"a.log", job.records(900, 960, 0)}, {"a.log.1", job.started() + job.records(0, 30, 28)}});
  CHECK(verdict.latest().number == 1);
  CHECK(gist(verdict) == "diverged at 28 after 27, by value, confirmed, may stop");
}

TEST_CASE("a record in a console and in its rank's file counts once") {
  std::string console;
  Files files;
  for (int batch = 0; batch < 30; ++batch) {
    for (const int rank : {0, 1}) console += Icefall{rank}.records(batch, batch + 1, 25 + rank);
  }
  files.emplace_back("slurm-1.out", console);
  files.emplace_back("exp/log-0", Icefall{0}.records(0, 30, 25));
  files.emplace_back("exp/log-1", Icefall{1}.records(0, 22));
  const Verdict verdict = verdict_on(files);
  CHECK(verdict.latest().number == 1);
  CHECK(verdict.total_records == 60);
  CHECK(spread_of(verdict) == "staggered from [0] to [0, 1]");
}

TEST_CASE("a relaunch within a second of another log's last record is no copy of it") {
  const Icefall again{.start = 31};
  const Verdict verdict = verdict_on({{"slurm-1.out", Icefall{}.records(15, 30, 20)},
                                      {"slurm-2.out", again.started() + again.records(0, 40)}});
  CHECK(verdict.latest().number == 2);
  CHECK(verdict.total_records == 55);
}

TEST_CASE("a launch that has logged nothing is no attempt, and is never stopped") {
  const Verdict verdict = verdict_of(Icefall{}.records(0, 90, 20) + Icefall{}.started(500));
  CHECK(verdict.latest().number == 1);
  CHECK(gist(verdict) == "diverged at 20 after 19, by value, confirmed");
}

TEST_CASE("dying again at the same step, or on the same host, is pointed out") {
  const auto death = [](int step, std::string_view host) {
    return logs::megatron(step - 1) +
           fmt::format(
               "Rank 6, node {}, device 2, iteration {}: Unexpected result nan "
               "(message='found NaN in local forward loss')\n",
               host, step);
  };
  const auto same_step = verdict_of(death(9, "gpu1") + death(9, "gpu2")).latest().repeat;
  REQUIRE(same_step);
  CHECK((same_step->same_step && !same_step->same_host));
  const auto same_host = verdict_of(death(9, "gpu1") + death(14, "gpu1")).latest().repeat;
  REQUIRE(same_host);
  CHECK((!same_host->same_step && same_host->same_host));
  CHECK(!verdict_of(death(9, "gpu1") + death(14, "gpu2")).latest().repeat);
}

}  // namespace
}  // namespace nanwatch
