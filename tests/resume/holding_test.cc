#include <doctest/doctest.h>

#include <filesystem>
#include <set>

#include "resume/saves/ruin_tracker.h"
#include "resume/saves/save_holder.h"
#include "support/temp_dir.h"

namespace nanwatch {
namespace {

// A trainer that keeps only its newest save, beside a holder.
struct RotatingTrainer {
  void save(int step, bool usable = true) {
    const std::string path =
        folder.write("step-" + std::to_string(step) + ".pt", std::string(1000, 0));
    if (!newest.empty()) std::filesystem::remove(newest);
    newest = path;
    holder.settle(holder.add({.path = path, .files = {path}}),
                  Inspection{.usable = usable, .step = step});
  }

  // The names that are held once the log has a good record at that step.
  std::set<std::string> held_at(int good_step) {
    const Position good{.step = good_step};
    const RunHistory history{.attempts = {{.safe = good, .furthest = good}}};
    holder.tidy(&history);
    std::set<std::string> names;
    for (const auto& held : held_folders({}, {folder.path()}))
      names.insert(std::filesystem::directory_iterator(held)->path().stem());
    return names;
  }

  TempDir folder;
  std::string newest;
  std::uint64_t free_bytes = 1 << 20;
  SaveHolder holder{{}, [this](const std::filesystem::path&) { return free_bytes; }};
};

TEST_CASE("a save is held until a good record has followed a later sound one") {
  using Names = std::set<std::string>;
  RotatingTrainer trainer;
  trainer.save(40);
  CHECK(trainer.held_at(50) == Names{"step-40"});
  trainer.save(80);
  trainer.save(120);
  CHECK(trainer.held_at(50) == Names{"step-40", "step-120"});
  SUBCASE("training goes on") { CHECK(trainer.held_at(150) == Names{"step-120"}); }
  SUBCASE("the next saves are damaged") {
    trainer.save(160, false);
    CHECK(trainer.held_at(50) == Names{"step-40", "step-120"});
  }
  SUBCASE("the disk fills") {
    trainer.free_bytes = 1999;
    CHECK(trainer.held_at(50) == Names{"step-120"});  // Its original takes the room anyway.
    CHECK(trainer.holder.problem() == "its disk would have no room for the next save");
  }
}

TEST_CASE("weights are ruined only when training has made them so") {
  RuinTracker tracker;
  const auto see = [&](const std::string& name, const Inspection& found) {
    tracker.observe({.path = "exp/" + name}, found, WallTime());
    return tracker.ruin().has_value();
  };
  const std::string few = "1 of 8 tensors holds NaN";
  CHECK_FALSE(see("with-placeholder-40.pt", {.step = 40, .damage = few}));
  CHECK_FALSE(see("step-80.pt", {.usable = true, .step = 80}));
  CHECK(see("step-120.pt", {.step = 120, .damage = few}));
  CHECK(see("best.pt", {.usable = true, .step = 80}));
  CHECK(see("last.pt", {.step = 120, .damage = few, .mostly_damaged = true}));
  CHECK(tracker.ruin()->last.path == "exp/step-120.pt");
  CHECK(tracker.ruin()->sound->path == "exp/step-80.pt");
  CHECK_FALSE(see("step-120.pt", {.usable = true, .step = 120}));  // The trainer rolled back.
}

}  // namespace
}  // namespace nanwatch
