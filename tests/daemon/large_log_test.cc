#include <doctest/doctest.h>

#include "ingest/one_shot.h"
#include "render/verdict_json.h"
#include "support/logs.h"
#include "support/replay.h"
#include "support/temp_dir.h"
#include "util/parallel.h"

namespace nanwatch {
namespace {

TEST_CASE("a log of several chunks gives the same verdict with spare threads as without") {
  constexpr int kRecords = 50'000;
  const TempDir dir;
  const std::string text = logs::Icefall{0}.records(0, kRecords, kRecords - 10);
  REQUIRE(text.size() > (4 << 20));
  dir.append("exp/log-0", text);
  const RunSpec spec{
      .name = "exp", .paths = {dir.path("exp")}, .parsers_and_rules = default_parsers_and_rules()};
  FileSystem files;
  const Verdict shared = read_to_end(spec, "", files);
  CHECK(shared.total_records == kRecords);
  CHECK(shared.latest().status == Status::kDiverged);

  std::string alone;
  in_parallel(2, [&](const NextIndex& next) {  // A thread that shares work starts no others.
    while (const auto index = next()) {
      if (*index == 0) alone = verdict_json_text(read_to_end(spec, "", files), 1);
    }
  });
  CHECK(verdict_json_text(shared, 1) == alone);
}

}  // namespace
}  // namespace nanwatch
