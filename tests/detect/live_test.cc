#include "detect/verdict/incidents.h"
#include "detect/verdicts.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using logs::Icefall;

WallTime at(int second) { return WallTime(1000h) + std::chrono::seconds(second); }

// Each rank logs every `interval` seconds until its own last one.
void train(Replay& replay, const std::vector<int>& until, int interval = 10) {
  for (int second = 0; second <= std::ranges::max(until); second += interval) {
    for (int rank = 0; rank < std::ssize(until); ++rank) {
      if (second > until[rank]) continue;
      replay.feed("a.log",
                  Icefall{rank, static_cast<int>(until.size())}.records(second, second + 1),
                  {at(second), true});
    }
  }
}

TEST_CASE("a job is stalled when it is quiet for much longer than usual") {
  Replay quick;
  train(quick, {100, 100});
  CHECK(quick.so_far(at(100 + 599)).latest().ending == Ending::kRunning);
  CHECK(quick.so_far(at(100 + 601)).latest().ending == Ending::kStalled);
  CHECK(quick.so_far(at(100 + 601)).latest().suspect_ranks.empty());

  Replay slow;
  train(slow, {3000, 3000}, 300);
  CHECK(slow.so_far(at(3000 + 2900)).latest().ending == Ending::kRunning);
  CHECK(slow.so_far(at(3000 + 3100)).latest().ending == Ending::kStalled);
}

TEST_CASE("validation and saves may take longer, and a finished job never stalls") {
  for (const auto* text : {"Computing validation loss", "Saving checkpoint to exp/epoch-1.pt"}) {
    Replay replay;
    train(replay, {100, 100});
    replay.feed("a.log", Icefall{}.line(100, text), {at(100), true});
    CHECK(replay.so_far(at(3000)).latest().ending == Ending::kRunning);
    CHECK(replay.so_far(at(4000)).latest().ending == Ending::kStalled);
    replay.feed("a.log", Icefall{}.line(100, "Done!"), {at(100), true});
    CHECK(replay.so_far(at(90000)).latest().ending == Ending::kFinished);
  }
}

TEST_CASE("the rank that fell behind is the suspect") {
  for (const int others_until : {110, 900}) {
    Replay replay;
    train(replay, {others_until, others_until, 100, others_until});
    const Verdict verdict = replay.so_far(at(901));
    CHECK(verdict.latest().ending == Ending::kStalled);
    CHECK(verdict.latest().suspect_ranks == std::vector<Rank>{2});
  }
}

TEST_CASE("one divergence is one incident, however it is refined") {
  using State = Incident::State;
  Replay replay;
  IncidentLog log;
  const auto read = [&](const std::string& path, const std::string& text) {
    return log.update(replay.feed(path, text).so_far(at(0)), at(0));
  };
  CHECK(!read("log-0", Icefall{0}.records(0, 20)));
  CHECK(read("log-0", Icefall{0}.records(20, 21, 20)));
  REQUIRE(log.incidents.size() == 1);
  const std::string id = log.incidents[0].id;

  CHECK(read("log-1", Icefall{1}.records(0, 21, 19)));
  CHECK(log.incidents[0].summary.find("batch 19") != std::string::npos);
  read("log-0", Icefall{0}.records(21, 25));
  CHECK(log.incidents[0].state == State::kOpen);
  read("log-1", Icefall{1}.records(21, 25));
  CHECK(log.incidents[0].state == State::kRecovered);
  read("log-1", Icefall{1}.records(25, 26, 0));
  CHECK(log.incidents[0].state == State::kOpen);
  REQUIRE(log.incidents.size() == 1);
  CHECK(log.incidents[0].id == id);

  const Icefall again{.rank = 1, .start = 900};
  read("log-1", again.started() + again.records(0, 3, 2));
  REQUIRE(log.incidents.size() == 2);
  CHECK(log.incidents[0].state == State::kSuperseded);
  CHECK(log.incidents[1].id != id);
}

}  // namespace
}  // namespace nanwatch
