#include "detect/attempts/launches.h"
#include "detect/verdicts.h"
#include "render/launches_text.h"

namespace nanwatch {
namespace {

constexpr WallTime kToday(std::chrono::days(22000));
constexpr WallTime kYesterday = kToday - std::chrono::days(1);

// Lines without a time, a rank or a start.
std::string bare_lines(int from, int to, int bad_from = INT32_MAX, std::string_view label = "") {
  std::string text;
  for (int step = from; step < to; step += 10) {
    text += fmt::format("{}iter {}: loss {:.4f}, time 9.00ms\n", label, step,
                        step < bad_from ? logs::usual_loss(step) : NAN);
  }
  return text;
}

std::string table_of(const Replay& replay) {
  const std::vector<LogView> views = replay.logs().views();
  return launches_text(find_launches(views, replay.so_far().format));
}

TEST_CASE("modification times outrank names, unless they are as close as a copy leaves them") {
  const auto latest_with = [](WallTime old_modified) {
    Replay replay;
    replay.touch("train_old.log", old_modified).feed("train_old.log", bare_lines(0, 300));
    replay.touch("train.log", kToday).feed("train.log", bare_lines(0, 300, 110));
    return gist(replay.finish()).substr(0, 7) + table_of(replay);
  };
  CHECK(latest_with(kYesterday) ==
        "diverge\nattempt  placed by   log\n"
        "      1  modified    train_old.log:1  30 records\n"
        "      2  modified    train.log:1  30 records\n");
  CHECK(latest_with(kToday - std::chrono::seconds(2)) ==
        "healthy\nattempt  placed by   log\n"
        "      1  name        train.log:1  30 records\n"
        "      2  name        train_old.log:1  30 records\n");
}

TEST_CASE("timestamps outrank modification times") {
  Replay replay;
  replay.touch("a.log", kYesterday).feed("a.log", logs::Icefall{.start = 9000}.records(0, 30, 20));
  replay.touch("b.log", kToday).feed("b.log", logs::Icefall{}.records(0, 30));
  CHECK(replay.finish().latest().status == Status::kDiverged);
  CHECK(table_of(replay).find("2  timestamps  a.log") != std::string::npos);
}

TEST_CASE("what a daemon saw being written outranks everything, even the same values") {
  const ReadTime live{
      .now = kToday + std::chrono::seconds(1), .last_old_line = 0, .watch_began = kToday};
  const WallTime just_before = kToday - std::chrono::seconds(1);
  const logs::Icefall ahead{.start = 90000};
  const std::vector<std::pair<std::string, std::string>> olds_and_news = {
      {bare_lines(0, 300), bare_lines(0, 140, 110)},
      {bare_lines(0, 300, INT32_MAX, "0: ") + bare_lines(0, 300, INT32_MAX, "1: "),
       bare_lines(0, 140, 110)},
      {ahead.records(0, 200), logs::Icefall{}.records(0, 120, 110)}};
  for (const auto& [old, fresh] : olds_and_news) {
    Replay replay;
    replay.touch("z.log", just_before).feed("z.log", old, {.now = kToday, .watch_began = kToday});
    replay.touch("a.log", *live.now).feed("a.log", fresh, live);
    replay.restart();
    const Attempt attempt = replay.finish().latest();
    CHECK(attempt.number == 2);
    REQUIRE(attempt.onset);
    CHECK(attempt.onset->position.step == 110);
    CHECK(table_of(replay).find("2  watched     a.log") != std::string::npos);
  }
}

TEST_CASE("ranks whose output arrives in blocks are one attempt") {
  std::string log;
  for (int rank = 0; rank < 4; ++rank)
    log += bare_lines(0, 300, rank == 1 ? 110 : INT32_MAX, fmt::format("{}: ", rank));
  const Verdict verdict = verdict_of(log);
  CHECK(verdict.latest().number == 1);
  CHECK(spread_of(verdict) == "isolated from [1] to [1]");
  CHECK(verdict_of(log + log).latest().number == 2);
}

TEST_CASE("messages from long before a run are not its own") {
  const std::string healthy = logs::Icefall{}.records(0, 30);
  const std::string fatal =
      "RuntimeError: Function 'LogBackward0' returned nan values in its 0th output.\n";
  const std::string timeout =
      "[rank1]:[E ProcessGroupNCCL.cpp:563] [Rank 1] Watchdog caught collective operation timeout: "
      "WorkNCCL(SeqNum=8)\n";
  for (const std::string& line : {fatal, timeout}) {
    CAPTURE(line);
    const std::string dated = "2031-01-05 04:10:33 " + line;
    Replay undated;
    undated.touch("old.err", kYesterday)
        .feed("old.err", line)
        .touch("a.log", kToday)
        .feed("a.log", healthy);
    for (const Verdict& verdict : {verdict_on({{"old.err", dated}, {"a.log", healthy}}),
                                   verdict_of(dated + healthy), undated.finish()}) {
      CHECK(!verdict.troubled());
      CHECK(verdict.latest().findings.empty());
    }
    CHECK(verdict_on({{"a.err", "2031-04-01 00:00:31 " + line}, {"a.log", healthy}}).troubled());
  }
}

TEST_CASE("a launch that crashed at start-up is kept, without a number") {
  const logs::Icefall job;
  Replay replay;
  replay.feed("a.log", job.records(0, 5) + job.started(10) +
                           job.line(11, "Traceback (most recent call last):") + job.started(20) +
                           job.records(20, 25));
  CHECK(replay.finish().latest().number == 2);
  CHECK(table_of(replay) ==
        "\nattempt  placed by   log\n"
        "      1  lines       a.log:1  rank 0, 5 records\n"
        "   none  lines       a.log:6  rank 0, messages only\n"
        "      2  lines       a.log:8  rank 0, 5 records\n");
}

TEST_CASE("a record without an epoch lies where its step says") {
  const Verdict verdict = verdict_of(
      "epoch 1 step 10 loss 2.5\nWARNING: step 11 loss nan, skipping batch\nepoch 1 step 20 loss "
      "2.4\n");
  CHECK(gist(verdict) == "recovered at 11 after 10, by value");
  CHECK(verdict.latest().number == 1);
}

TEST_CASE("only its own metric ends an episode, unless that was a lone warning") {
  std::string log;
  for (int step = 1; step <= 8; ++step)
    log += fmt::format("step {} loss {:.4f}\n", step, logs::usual_loss(step));
  CHECK(gist(verdict_of(log + "step 9 aux_loss nan\nstep 10 loss 0.9\n")) ==
        "recovered at 9 after 8, by value");
  CHECK(gist(verdict_of(log + "step 9 loss nan\nstep 10 aux_loss 0.9\n")) ==
        "diverged at 9 after 8, by value");
}

TEST_CASE("an all-reduced gradient norm does not hide the rank whose loss went first") {
  std::string log;
  for (int step = 1; step <= 6; ++step) {
    for (int rank = 0; rank < 3; ++rank) {
      const bool bad = step > 5 || (step == 5 && rank == 2);
      log += fmt::format("rank {} | step {} | loss {:.4f} | grad_norm {}\n", rank, step,
                         bad ? NAN : logs::usual_loss(step, rank), step < 5 ? 0.4 : NAN);
    }
  }
  const Verdict verdict = verdict_of(log);
  CHECK(spread_of(verdict) == "staggered from [2] to [0, 1, 2]");
  CHECK(verdict.latest().onset->rank == 2);
}

TEST_CASE("many nodes' copies of a line are one record, in step or not") {
  const auto line = [](int index, double loss) {
    return fmt::format(
        "{{'loss': {:.4f}, 'grad_norm': {}, 'learning_rate': 1e-05, 'epoch': 0.{:02}}}\n", loss,
        loss > 0 ? 0.5 : NAN, std::min(index, 12));
  };
  std::string in_step;
  std::string lagging = line(0, 3) + line(0, 3);
  for (int index = 1; index <= 20; ++index) {
    for (int node = 0; node < 8; ++node)
      in_step += line(index, index < 12 ? logs::usual_loss(index) : 0);
    lagging += line(index, logs::usual_loss(index)) +
               (index > 2 ? line(index - 2, logs::usual_loss(index - 2)) : "");
  }
  CHECK(verdict_of(in_step).total_records == 20);
  CHECK(verdict_of(lagging).total_records == 21);
  CHECK(verdict_of(lagging).latest().number == 1);
}

TEST_CASE("a run that is dead from its first line is diverged, but not a loss scaler's start") {
  const auto masked = [](logs::Megatron& line) { line.loss = 0, line.grad_norm = NAN; };
  CHECK(gist(verdict_of(logs::megatron(22, 0, 99, masked))) == "diverged at 1 after ?, by value");
  CHECK(gist(verdict_of(logs::megatron(30, 0, 12, masked))) == "healthy");
}

TEST_CASE("a loss that fades to zero, or rises from it, is healthy") {
  const auto fades = [](logs::Megatron& line) {
    line.loss = std::round(3e4 * std::pow(0.5, line.step / 2.0)) / 1e3;
  };
  const auto rises = [](logs::Megatron& line) {
    line.loss = line.step < 3 ? 0 : line.step < 20 ? 1e-4 : 4e-3 + line.step * 1e-6;
  };
  CHECK(gist(verdict_of(logs::megatron(90, 0, 99, fades))) == "healthy");
  CHECK(gist(verdict_of(logs::megatron(90, 0, 99, rises))) == "healthy");
}

TEST_CASE("a loss that is left out beside a sound gradient is only negative") {
  CHECK(gist(verdict_of(logs::megatron(
            90, 20, 91, [](logs::Megatron& line) { line.loss.reset(); }))) == "healthy");
}

}  // namespace

}  // namespace nanwatch
