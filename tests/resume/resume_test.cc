#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <future>
#include <nlohmann/json.hpp>

#include "attempts.h"
#include "checkpoint/scanner.h"
#include "render/resume_words.h"
#include "resume/advice_json.h"
#include "resume/advise.h"
#include "resume/keep.h"
#include "resume/live_scan.h"
#include "resume/locate.h"
#include "resume/scan_reaction.h"
#include "support/temp_dir.h"
#include "util/error.h"
#include "util/files.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;

std::string weights(float value) {
  const std::string header = R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})";
  return static_cast<char>(header.size()) + std::string(7, '\0') + header +
         std::string(reinterpret_cast<const char*>(&value), 4);
}

// A run whose last good record is at step 50, and whose onset is at step 100.
struct Run {
  TempDir dir;
  ScanEngine engine{{}};
  std::vector<std::string> read;
  std::function<void(const Checkpoint&)> after_scan = [](const Checkpoint&) {};
  RunHistory history{.run = "my/run",
                     .step_word = "step",
                     .paths = {dir.path("exp")},
                     .attempts = {died(at(50), at(100))}};

  std::string save(int step, float value) const {
    return dir.write(fmt::format("exp/step-{}.safetensors", step), weights(value));
  }

  ScanCache::Scan scan() {
    return [this](const Checkpoint& checkpoint) {
      read.push_back(fs::path(checkpoint.path).stem());
      ScanResult result = scan_checkpoint(checkpoint, engine, nullptr);
      after_scan(checkpoint);
      return result;
    };
  }

  ResumeAdvice advice() {
    ScanCache scans(locate_checkpoints(history), scan());
    return advise(scans, history, ScanGoal::kNarrowOnset);
  }

  ResumeAdvice live_advice(const std::string& keep_folder = "") {
    return advise_live(history, {scan(), engine.throttle(), keep_folder, 200ms});
  }
};

TEST_CASE_FIXTURE(Run, "the window is bisected, and a finite checkpoint in it is not offered") {
  for (int step = 10; step <= 200; step += 10) save(step, step < 80 ? 1 : NAN);
  Verdict verdict;
  verdict.resume = advice();
  CHECK(read == std::vector<std::string>{"step-50", "step-80", "step-60", "step-70"});

  Json json = Json::object();
  add_resume_json(verdict.resume, json);
  verdict.resume = resume_advice_from(json);
  CHECK(verdict.resume.scanned == 4);
  CHECK(verdict.resume.unusable == 3);
  std::vector<Fact> facts;
  add_resume_facts(verdict, facts);
  REQUIRE(facts.size() == 5);
  CHECK(facts[0].text ==
        "after 70, at or before 80: step-70.safetensors is still sound, and step-80.safetensors "
        "is already damaged");
  CHECK(facts[1].text == dir.path("exp/step-50.safetensors"));
}

TEST_CASE_FIXTURE(Run, "save lines lead to checkpoints that the paths do not hold") {
  const std::string good = save(40, 1);
  dir.write("elsewhere/exp/step-40.safetensors", weights(NAN));
  history.attempts[0].saves = {{"exp/step-40.safetensors", {}, at(0), at(50)}};
  history.bases = {dir.path("exp/log"), dir.path(), dir.path("elsewhere")};
  history.paths = {};
  history = decode_history(encode(history));
  CHECK(advice().resume_from == good);
  history.paths = {dir.path("elsewhere")};
  CHECK(advice().resume_from == std::nullopt);
}

TEST_CASE_FIXTURE(Run, "a live scan waits for a file that is being written") {
  const std::string content = weights(1);
  const std::string path = dir.write("exp/step-40.safetensors", content.substr(0, 20));
  save(30, 1);
  SUBCASE("and takes it once it is whole") {
    after_scan = [&](const Checkpoint&) {
      if (read.size() == 1) dir.append("exp/step-40.safetensors", content.substr(20));
    };
    CHECK(live_advice().resume_from == path);
  }
  SUBCASE("but not for ever") {
    CHECK(live_advice().resume_from == dir.path("exp/step-30.safetensors"));
  }
}

TEST_CASE_FIXTURE(Run, "the kept copy outlives a trainer that overwrites and deletes") {
  const std::string path = save(40, 1);
  save(80, NAN);
  after_scan = [&](const Checkpoint& scanned) {
    if (scanned.path != path) save(40, NAN);
  };
  const ResumeAdvice kept = live_advice(dir.path("keep"));
  CHECK(kept.kept_from == path);
  CHECK(read_small_file(path, 100) == weights(NAN));
  CHECK(read_small_file(*kept.resume_from, 100) == weights(1));
  CHECK(fs::path(*kept.resume_from).parent_path().parent_path() == dir.path("keep"));
}

TEST_CASE_FIXTURE(Run, "a later scan offers the kept copy, and does not copy it again") {
  const std::string path = save(40, 1);
  history.kept = {*live_advice(dir.path("keep")).resume_from, path};
  history = decode_history(encode(history));
  fs::remove(path);
  const ResumeAdvice again = live_advice(dir.path("keep"));
  CHECK(again.resume_from == history.kept->path);
  CHECK(again.kept_from == path);
  CHECK(std::distance(fs::directory_iterator(dir.path("keep")), {}) == 1);
}

TEST_CASE_FIXTURE(Run, "no line vouches for a name that was written after the logs were read") {
  const std::string path = dir.write("exp/last.safetensors", weights(1));
  history.attempts[0].saves = {{"exp/last.safetensors", {}, at(0), at(50)}};
  for (const Duration since_written : {Duration(1h), Duration(-1h)}) {
    history.read_at = wall_now() + since_written;
    history = decode_history(encode(history));
    CHECK((live_advice().resume_from == path) == (since_written > 0s));
  }
}

TEST_CASE_FIXTURE(Run, "a checkpoint that changes between scan and copy is not kept") {
  save(30, 1);
  save(40, 1);
  after_scan = [&](const Checkpoint&) {
    if (read.size() == 1) dir.write("exp/step-40.safetensors", weights(NAN) + "more");
  };
  CHECK(live_advice(dir.path("keep")).kept_from == dir.path("exp/step-30.safetensors"));
  CHECK(std::distance(fs::directory_iterator(dir.path("keep")), {}) == 1);
}

TEST_CASE_FIXTURE(Run, "a copy keeps its layout, and needs room") {
  const Checkpoint twins{.path = dir.write("exp/state/1.state", "s"),
                         .files = {dir.write("exp/models/1.pth", "m"), twins.path}};
  const auto keep = [&] {
    return keep_checkpoint(twins, versions_of(twins.files), dir.path("keep"), "r",
                           engine.throttle());
  };
  const fs::path kept = *keep();
  CHECK(read_small_file(kept.parent_path() / "../models/1.pth", 9) == "m");
  CHECK(keep() == kept);
  fs::resize_file(twins.path, fs::space(dir.path()).available);  // Sparse.
  CHECK_THROWS_WITH_AS(static_cast<void>(keep()), doctest::Contains("MB free"), Error);
}

struct MapStore final : KeyValueStore {
  std::map<std::string, std::string> entries;
  [[nodiscard]] std::map<std::string, std::string> read(std::string_view) const override {
    return entries;
  }
  void put(std::string key, std::string value) override { entries[key] = std::move(value); }
  void erase(const std::string& key) override { entries.erase(key); }
};

RunStatus diverged_run(std::int64_t safe_step) {
  Verdict verdict;
  verdict.latest().status = Status::kDiverged;
  verdict.latest().wants_scan = true;
  verdict.latest().safe_until = at(safe_step);
  return {.name = "run", .verdict = std::make_shared<Verdict>(verdict), .incidents = {{.id = "1"}}};
}

TEST_CASE(
    "the daemon scans once for an incident, also across a restart, unless its offer is gone") {
  const TempDir dir;
  MapStore key_values;
  int scans = 0;
  std::vector<std::string> published;
  const auto react = [&](std::initializer_list<std::int64_t> safe_steps) {
    ScanReaction reaction(
        key_values,
        [&](const RunHistory& history, const std::stop_token&) {
          if (++scans == 3) throw Error("no allocation");
          return ResumeAdvice{ResumeAdvice::State::kDone,
                              dir.write(std::to_string(*history.attempts[0].safe->step), ""), 1};
        },
        [&](const std::string&, const std::string&, const ResumeAdvice& advice) {
          published.push_back(fs::path(advice.resume_from.value_or(advice.problem)).filename());
        });
    for (const std::int64_t step : safe_steps) {
      reaction.update(diverged_run(step));
      while (reaction.busy()) std::this_thread::sleep_for(1ms);
    }
  };
  react({50, 50});
  react({50, 40, 30});
  react({30});
  fs::remove(dir.path("30"));
  react({30});
  CHECK(published == std::vector<std::string>{"", "50", "50", "", "40", "",
                                              "the scan failed: no allocation", "", "30", "30", "",
                                              "30"});
}

TEST_CASE("a scan is called off when its run recovers") {
  MapStore key_values;
  std::promise<void> started;
  const std::future<void> has_started = started.get_future();
  {
    ScanReaction reaction(
        key_values,
        [&](const RunHistory&, const std::stop_token& stop) {
          started.set_value();
          while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
          return ResumeAdvice{};
        },
        [](const std::string&, const std::string&, const ResumeAdvice&) {});
    RunStatus run = diverged_run(50);
    reaction.update(run);
    has_started.wait();
    run.incidents[0].state = Incident::State::kRecovered;
    reaction.update(run);
    CHECK_FALSE(reaction.busy());
  }
  CHECK(key_values.entries.empty());
}

}  // namespace
}  // namespace nanwatch
