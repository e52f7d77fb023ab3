#include "job/stop_guard.h"

#include <doctest/doctest.h>

#include <vector>

#include "alert/runs.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Answer = StopGuard::Answer;

// What the job's own lines show. kOthers: they are healthy, and another log has diverged.
enum class Shows { kHealth, kUnconfirmed, kNan, kNanWithoutAction, kSideLoss, kMessage, kOthers };

struct Look {
  int at_ms = 0;
  Shows shows = Shows::kNan;
  int last_bad = 0;
  Answer expected = Answer::kNoTrouble;
  bool ended = false;
  int unread = 0;
  int onset = 73;
  int output_at_ms = 0;
  std::optional<int> other_record_at_ms;
};

struct Story {
  const char* name;
  std::vector<Look> looks;
};

WallTime after_start(int milliseconds) {
  return WallTime(std::chrono::hours(1)) + Duration(milliseconds);
}

RunStatus status_at(const Look& look) {
  TestRun run;
  if (look.shows != Shows::kHealth) {
    Attempt& attempt = run.diverge().verdict.latest();
    attempt.onset->position.step = look.onset;
    attempt.workers[1].last_bad = Position{.step = look.last_bad};
    attempt.confirmed = look.shows != Shows::kUnconfirmed;
    attempt.may_stop = look.shows == Shows::kNan || look.shows == Shows::kOthers;
    attempt.main_loss_is_nonfinite = attempt.may_stop || look.shows == Shows::kNanWithoutAction;
    if (look.shows == Shows::kMessage) attempt.may_stop_after_silence = Duration(600000);
  }
  RunStatus status = run.status();
  status.ended = look.ended;
  status.unread_bytes = look.unread;
  status.job.verdict = look.shows == Shows::kOthers ? TestRun().status().verdict : status.verdict;
  status.job.has_records = true;
  status.job.folders.looked = after_start(look.at_ms);
  status.job.stall_time = Duration(6000);
  status.job.last_output = after_start(look.output_at_ms);
  if (look.other_record_at_ms) status.job.last_other_record = after_start(*look.other_record_at_ms);
  return status;
}

TEST_CASE("the guard allows an action only when all four conditions hold") {
  using enum Shows;
  using enum StopGuard::Answer;
  const std::vector<Story> stories = {
      {"a NaN that goes on",
       {{0, kUnconfirmed, 73},
        {5000, kNan, 130, kNotGoingOn},
        {6000, kNan, 140, kNotGoingOn},
        {7000, kNan, 150, kAct},
        {9000, kNan, 150, kAct},
        {9500, kHealth}}},
      {"a reprint, or many copies of its last line",
       {{0, kNan, 400, kNotGoingOn},
        {60000, kNan, 400, kNotGoingOn},
        {61000, kNan, 400, kNotGoingOn, true}}},
      {"a reprint that arrives in pieces",
       {{0, kNan, 200, kNotGoingOn},
        {300, kNan, 400, kNotGoingOn},
        {9000, kNan, 400, kNotGoingOn}}},
      {"a reprint that takes long to read",
       {{0, kNan, 200, kNotGoingOn, false, 999},
        {5000, kNan, 400, kNotGoingOn},
        {9000, kNan, 400, kNotGoingOn, true}}},
      {"reprints of two logs",
       {{0, kNan, 400, kNotGoingOn}, {5000, kNan, 900, kNotGoingOn, false, 0, 800}}},
      {"a reprint and then healthy training",
       {{0, kNan, 400, kNotGoingOn}, {100, kHealth}, {200, kHealth, 0, kNoTrouble, true}}},
      {"a dead job that ends by itself after a long save",
       {{0, kUnconfirmed, 73}, {1000, kNan, 130, kNotGoingOn}, {90000, kNan, 130, kAct, true}}},
      {"a reprint and at once an exit",
       {{0, kNan, 400, kNotGoingOn}, {100, kNan, 400, kNotGoingOn, true}}},
      {"a job that trains, and whose last lines are flushed at its exit",
       {{0, kHealth},
        {1000, kNan, 400, kNotGoingOn},
        {1100, kNan, 400, kAct, true},
        {9000, kNan, 400, kAct, true}}},
      {"one bad batch at the very end", {{0, kUnconfirmed, 73, kNoTrouble, true}}},
      {"a NaN under a rule that may not stop",
       {{0, kNanWithoutAction, 130, kMayBeHarmless},
        {9000, kNanWithoutAction, 900, kMayBeHarmless},
        {9100, kNanWithoutAction, 900, kFailOnly, true}}},
      {"a side loss",
       {{0, kSideLoss, 130, kMayBeHarmless},
        {9000, kSideLoss, 900, kMayBeHarmless},
        {9100, kSideLoss, 910, kMayBeHarmless, true}}},
      {"another job's log",
       {{0, kOthers, 130, kNotItsOwn},
        {9000, kOthers, 900, kNotItsOwn},
        {9100, kOthers, 910, kNotItsOwn, true}}},
      {"two jobs under the paths of a quiet one",
       {{0, kNan, 130, kNotGoingOn}, {9000, kNan, 900, kSecondWriter, false, 0, 73, 9000, 8000}}},
      {"a message, a last save and an exit",
       {{0, kMessage, 0, kOnlyAMessage},
        {90000, kMessage, 0, kOnlyAMessage},
        {91000, kMessage, 0, kAct, true}}},
      {"a message and then a hang", {{0, kMessage, 0, kOnlyAMessage}, {6100, kMessage, 0, kAct}}},
      {"a quoted message in a job that keeps printing",
       {{0, kMessage, 0, kOnlyAMessage},
        {9000, kMessage, 0, kOnlyAMessage, false, 0, 73, 8900},
        {9100, kHealth, 0, kNoTrouble, true}}},
  };
  for (const Story& story : stories) {
    const std::string name = story.name;
    CAPTURE(name);
    StopGuard guard;
    for (const Look& look : story.looks) {
      CAPTURE(look.at_ms);
      CHECK(guard.observe(status_at(look), after_start(look.at_ms)) == look.expected);
    }
  }
}

TEST_CASE("a stall is acted on only after a silence that was watched from end to end") {
  TestRun run;
  run.verdict.latest().ending = Ending::kStalled;
  RunStatus status = run.status();
  status.job = {.verdict = status.verdict, .last_output = after_start(0), .stall_time = 20s};
  StopGuard guard;
  const auto answer_after = [&](int from_second, int to_second, bool files_are_seen = true) {
    for (int second = from_second; second <= to_second; ++second) {
      if (files_are_seen) status.job.folders.looked = after_start(1000 * second);
      std::ignore = guard.observe(status, after_start(1000 * second));
    }
    return guard.on_stall(status, after_start(1000 * to_second));
  };
  CHECK(answer_after(0, 15) == Answer::kStillWriting);
  SUBCASE("the silence lasts") { CHECK(answer_after(16, 21) == Answer::kAct); }
  SUBCASE("a file grows") {
    status.job.last_output = after_start(15000);
    CHECK(answer_after(16, 30) == Answer::kStillWriting);
  }
  SUBCASE("the job and its watcher are suspended") {
    CHECK(answer_after(5000, 5015) == Answer::kStillWriting);
    CHECK(answer_after(5016, 5021) == Answer::kAct);
  }
  SUBCASE("its disk does not answer") {
    CHECK(answer_after(16, 400, false) == Answer::kFilesUnseen);
  }
}

}  // namespace
}  // namespace nanwatch
