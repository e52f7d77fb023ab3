#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "store/database.h"
#include "support/temp_dir.h"

namespace nanwatch {
namespace {

LogState state_of_ranks(int ranks) {
  LogState state;
  for (Rank rank = 0; rank < ranks; ++rank) {
    Segment& segment = state.summary.segments.emplace_back();
    segment.worker = {.rank = rank, .host = std::string(2000, 'n') + std::to_string(rank)};
    segment.bounds.last = {.line = -rank, .position = {0.1 * rank, rank}, .value = NAN};
    segment.rule_states.of<LogPoint>("rule").metric = "loss";
  }
  return state;
}

TEST_CASE("a large snapshot waits in little room, and is stored whole, time after time") {
  const TempDir dir;
  FileSystem files;
  Database database(dir.path("a.db"), files);
  for (const int ranks : {1200, 1201, 600, 1}) {
    CAPTURE(ranks);
    const LogState state = state_of_ranks(ranks);
    const Snapshot snapshot = encode_snapshot(state);
    CHECK(snapshot.bytes.room_taken() < 2 * saved::Writer::kPieceBytes + 100'000);
    database.transaction([&] { database.write({"run"}, snapshot, {}); });
    const bool is_same =
        saved::encode(stored_logs(database.connection(), "run").at(0)) == saved::encode(state);
    CHECK(is_same);
    CHECK(std::stoull(database.connection().ask(
              "SELECT ifnull(sum(length(bytes)), 0) FROM snapshot_parts")) <=
          (ranks == 1 ? 0 : snapshot.bytes.whole().size()));
  }
}

TEST_CASE("a snapshot that is cut short or goes on is refused, and no damage goes further") {
  LogState state = state_of_ranks(2);
  for (Segment& segment : state.summary.segments) segment.worker.host = "n";
  const std::string bytes = encode_snapshot(state).bytes.whole();
  const doctest::Contains refusal("its saved state is");
  CHECK_THROWS_WITH((void)decode_snapshot(bytes + '\0'), refusal);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CAPTURE(at);
    CHECK_THROWS_WITH((void)decode_snapshot(bytes.substr(0, at)), refusal);
    for (const char byte : {'\x00', '\x7B', '\x9F', '\xFF'}) {
      std::string damaged = bytes;
      damaged[at] = byte;
      try {
        (void)decode_snapshot(damaged);
      } catch (const Error& problem) {
        CHECK(problem.what() == refusal);
      }
    }
  }
  CHECK_THROWS_WITH((void)decode_snapshot("\x9F\x04\xA0\xFF"), doctest::Contains("newer"));
}

TEST_CASE(
    "version 2 kept the first loss with frozen_loss, and a usual level beside its logarithm") {
  saved::Writer old;
  old.put_tree(Json::parse(R"([2, {"summary": {"segments": [{
      "bounds": {"first": {"line": 3}}, "fingerprint": {"count": 9},
      "levels": {"grad_norms": {"count": 9, "typical": 1.0, "recent_log": 0.5}},
      "rule_states": {"own": ["frozen_loss", {"first": {"line": 3, "metric": "loss", "value": 2.5}}]}
  }]}}])"));
  const Segment segment = decode_snapshot(old.bytes).summary.segments.at(0);
  CHECK(segment.bounds.first.metric == "loss");
  CHECK(segment.bounds.first.value == 2.5);
  CHECK(segment.levels.grad_norms.recent_log == 0.5);
  CHECK_FALSE(segment.rule_states.own.contains("frozen_loss"));
}

TEST_CASE("numbers of every size come back as they were saved") {
  using Whole = std::numeric_limits<std::int64_t>;
  const std::vector<std::int64_t> whole = {0,   23,  24,     255,       256,          -1,
                                           -24, -25, -65537, 1LL << 32, Whole::max(), Whole::min()};
  CHECK(saved::decode<std::vector<std::int64_t>>(saved::encode(whole)) == whole);
  CHECK(saved::decode<std::uint64_t>(saved::encode(UINT64_MAX)) == UINT64_MAX);
  const std::vector<double> real = {0, 0.5, -0.1, 1e300, 5e-324, -HUGE_VAL};
  CHECK(saved::decode<std::vector<double>>(saved::encode(real)) == real);
  CHECK(std::isnan(saved::decode<double>(saved::encode(std::nan("")))));
  // JSON text does not tell -3.0 from -3.
  CHECK(saved::decode<double>(saved::encode(-3)) == -3.0);
}

}  // namespace
}  // namespace nanwatch
