#include <doctest/doctest.h>
#include <pthread.h>

#include "ingest/one_shot.h"
#include "render/verdict_json.h"
#include "support/logs.h"
#include "support/replay.h"
#include "support/temp_dir.h"
#include "util/parallel.h"

namespace nanwatch {
namespace {

// While this lives, starting a thread fails as it does at a limit of processes.
class NoMoreThreads {
 public:
  NoMoreThreads() { set_stack_bytes(std::size_t{1} << 60); }
  ~NoMoreThreads() { set_stack_bytes(usual_); }
  NoMoreThreads(const NoMoreThreads&) = delete;
  NoMoreThreads& operator=(const NoMoreThreads&) = delete;

 private:
  void set_stack_bytes(std::size_t bytes) {
    pthread_attr_t attributes;
    ::pthread_getattr_default_np(&attributes);
    ::pthread_attr_getstacksize(&attributes, &usual_);
    ::pthread_attr_setstacksize(&attributes, bytes);
    ::pthread_setattr_default_np(&attributes);
    ::pthread_attr_destroy(&attributes);
  }

  std::size_t usual_ = 0;
};

TEST_CASE("logs give the same verdict when no thread can be started") {
  constexpr int kRecords = 50'000;
  const TempDir dir;
  dir.append("exp/log-0", logs::Icefall{0}.records(0, kRecords, kRecords - 10));
  dir.append("exp/log-1", logs::Icefall{1}.records(0, 20, 20));
  dir.append("exp/log-2", logs::Icefall{2}.records(0, 20, 20));
  const RunSpec spec{
      .name = "exp", .paths = {dir.path("exp")}, .parsers_and_rules = default_parsers_and_rules()};
  FileSystem files;
  const Verdict usual = read_to_end(spec, "", files);
  CHECK(usual.total_records == kRecords + 40);

  const NoMoreThreads limit;
  REQUIRE_THROWS_AS(std::jthread([] {}), std::system_error);
  CHECK(verdict_json_text(read_to_end(spec, "", files), 1) == verdict_json_text(usual, 1));
}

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
