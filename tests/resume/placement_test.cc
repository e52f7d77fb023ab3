#include "resume/placement.h"

#include <doctest/doctest.h>

#include "attempts.h"

namespace nanwatch {
namespace {

using When = SaveTiming::When;

When when(const Checkpoint& checkpoint, std::vector<RunHistory::Attempt> attempts) {
  return place_checkpoints({checkpoint}, {.attempts = std::move(attempts)})[0].when;
}

Checkpoint of_step(std::int64_t step) { return {.path = "exp/c.pt", .mark = {.step = step}}; }

TEST_CASE("a checkpoint without a save line is placed by its step or epoch") {
  CHECK(when(of_step(50), {died(at(50), at(100))}) == When::kSafe);
  CHECK(when(of_step(51), {died(at(50), at(100))}) == When::kInWindow);
  CHECK(when(of_step(101), {died(at(50), at(100))}) == When::kLate);
  CHECK(when({.mark = {.epoch = 1, .step = 9000}}, {died({2, 50}, {2, 100})}) == When::kSafe);
  CHECK(when({.mark = {.epoch = 2}}, {died({2, 50}, {2, 100})}) == When::kLate);
  CHECK(when({.mark = {.epoch = 1}}, {died(at(50), at(100))}) == When::kUnknown);
  CHECK(when({}, {died(at(50), at(100))}) == When::kUnknown);
  CHECK(when({}, {{.furthest = at(50)}}) == When::kSafe);
}

TEST_CASE("a save line places a global step in a log that counts by epoch") {
  const auto saved = [](Position after, Position before) {
    return when({.path = "moved/c.pt", .mark = {.epoch = 2, .step = 9020}},
                {died({2, 50}, {2, 100}, {{"exp/c.pt", {}, after, before}})});
  };
  CHECK(saved({2, 0}, {2, 50}) == When::kSafe);
  CHECK(saved({2, 50}, {2, 100}) == When::kInWindow);
  CHECK(saved({2, 100}, {}) == When::kLate);
}

TEST_CASE("a name that is overwritten is placed by its latest line") {
  const std::vector<SaveLine> saves = {{"c.pt", {}, at(0), at(50)}, {"c.pt", {}, at(50), at(100)}};
  CHECK(when({.path = "c.pt"}, {died(at(50), at(100), saves)}) == When::kInWindow);
  CHECK(when(of_step(50), {died(at(50), at(100), saves)}) == When::kSafe);
}

TEST_CASE("the step in an overwritten name outranks its latest line") {
  const SaveLine early{"c.pt", {}, at(0), at(50)};
  const SaveLine late{"c.pt", {}, at(100), at(150)};
  CHECK(when(of_step(40), {died(at(50), at(100), {early, late})}) == When::kSafe);
  CHECK(when(of_step(120), {died(at(50), at(100), {early, late})}) == When::kLate);
  CHECK(when(of_step(120), {died(at(50), at(100), {early})}) == When::kLate);
  CHECK(when(of_step(80), {died(at(50), at(100), {early, late})}) == When::kLate);
}

TEST_CASE("what a diverged attempt left behind stays suspect in the next") {
  const RunHistory::Attempt young = ran(at(50), at(60));
  const RunHistory::Attempt stillborn{.diverged = true, .onset = at(80)};
  const SaveLine line{"c.pt", {}, at(50), at(100)};
  CHECK(when(of_step(80), {died(at(50), at(100), {line}), young}) == When::kLate);
  CHECK(when(of_step(80), {died(at(50), at(100)), young}) == When::kLate);
  CHECK(when(of_step(55), {died(at(50), at(100)), young}) == When::kSafe);
  CHECK(when(of_step(80), {died(at(50), at(100)), stillborn}) == When::kLate);
  CHECK(when(of_step(40), {died(at(50), at(100)), stillborn}) == When::kSafe);
  CHECK(when(of_step(40), {stillborn}) == When::kUnvouched);
  CHECK(when(of_step(90), {stillborn}) == When::kLate);
}

TEST_CASE("the last save of a sound attempt is vouched for by the next attempt's records") {
  const RunHistory::Attempt first{
      .safe = at(50), .furthest = at(50), .saves = {{"c.pt", {}, at(50), {}}}};
  CHECK(when(of_step(60), {first, died(at(100), at(150))}) == When::kSafe);
  CHECK(when(of_step(60), {first, {.diverged = true, .onset = at(60)}}) == When::kLate);
}

// Good to step 50, and bad from 60 to 100.
RunHistory::Attempt first_death() { return {true, at(50), at(60), at(100), {}, at(10)}; }

TEST_CASE("a late save is cleared only by an attempt that began before it and went past it") {
  const auto after = [](std::int64_t step, const RunHistory::Attempt& next) {
    return when(of_step(step), {first_death(), next});
  };
  CHECK(after(40, ran(at(50), at(50))) == When::kSafe);
  CHECK(after(80, ran(at(50), at(50))) == When::kLate);
  CHECK(after(105, ran(at(50), at(50))) == When::kLate);
  CHECK(after(80, ran(at(50), at(80))) == When::kLate);
  CHECK(after(80, ran(at(50), at(90))) == When::kSafe);
  CHECK(after(100, ran(at(50), at(90))) == When::kLate);
  CHECK(after(80, ran(at(110), at(900))) == When::kLate);
  CHECK(after(80, ran(at(80), at(900))) == When::kLate);
  CHECK(after(905, ran(at(110), at(900))) == When::kSafe);
  RunHistory::Attempt finished = ran(at(50), at(100));
  finished.finished = true;
  CHECK(after(100, finished) == When::kSafe);
}

TEST_CASE("every diverged attempt counts, however many follow") {
  const RunHistory::Attempt second_death{true, at(150), at(160), at(200), {}, at(110)};
  const std::vector attempts{first_death(), second_death, ran(at(150), at(170))};
  CHECK(when(of_step(80), attempts) == When::kLate);
  CHECK(when(of_step(120), attempts) == When::kSafe);
  CHECK(when(of_step(165), attempts) == When::kSafe);
  CHECK(when(of_step(180), attempts) == When::kLate);
  CHECK(when(of_step(80), {first_death(), ran(at(50), at(60)), ran(at(70), at(90))}) ==
        When::kSafe);
}

TEST_CASE("a launch that died before its first record does not hold back the next") {
  CHECK(when(of_step(200), {ran(at(10), at(100)), {.diverged = true}, ran(at(110), at(200))}) ==
        When::kSafe);
}

TEST_CASE("an attempt without a good record spoils the steps that it went over") {
  const std::vector<RunHistory::Attempt> attempts{ran(at(10), at(100)),
                                                  {true, {}, at(50), at(70), {}, at(50)}};
  CHECK(when(of_step(40), attempts) == When::kSafe);
  CHECK(when(of_step(60), attempts) == When::kLate);
}

TEST_CASE("a global step is not compared with the step of an epoch to clear a save") {
  const RunHistory::Attempt first{true, Position{1, 50}, {1, 60}, {2, 0}, {}, {1, 10}};
  CHECK(when(of_step(80), {first, ran({2, 10}, {2, 100})}) == When::kLate);
  CHECK(when(of_step(80), {first, ran({1, 50}, {2, 100})}) == When::kSafe);
  const Checkpoint next_epoch{.mark = {.epoch = 2, .step = 190}};
  CHECK(when(next_epoch, {first, ran({1, 50}, {1, 70})}) == When::kLate);
  CHECK(when(next_epoch, {first, ran({1, 50}, {3, 10})}) == When::kSafe);
}

TEST_CASE("an attempt that saves elsewhere, or at other steps, overwrites nothing") {
  const auto saved = [](const std::string& folder, std::int64_t step, int minute) {
    return Checkpoint{.path = folder + "/step-" + std::to_string(step),
                      .mark = {.step = step},
                      .written = std::filesystem::file_time_type(std::chrono::minutes(minute))};
  };
  const auto safe = [](const std::vector<Checkpoint>& checkpoints) {
    std::string marks;
    for (const SaveTiming& timing :
         place_checkpoints(checkpoints, {.attempts = {first_death(), ran(at(50), at(130))}})) {
      marks += timing.when == When::kSafe ? 'y' : 'n';
    }
    return marks;
  };
  CHECK(safe({saved("a", 40, 0), saved("b", 60, 0), saved("a", 80, 0)}) == "yyn");
  CHECK(safe({saved("a", 40, 1), saved("a", 70, 9), saved("a", 80, 2), saved("a", 120, 10)}) ==
        "yyny");
  CHECK(safe({saved("a", 40, 1), saved("a", 60, 8), saved("a", 80, 9)}) == "yyy");
}

}  // namespace
}  // namespace nanwatch
