#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "metrics/event_files.h"
#include "render/verdict_json.h"
#include "support/logs.h"
#include "support/replay.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

constexpr int kNever = 1000000;
const std::string kEvents = "tb/events.out.tfevents.1.host";

std::string steps(int first, int last, const std::function<std::string(int)>& write) {
  std::string bytes;
  for (int step = first; step <= last; ++step) bytes += write(step);
  return bytes;
}

double loss_at(int step, int bad_from) { return step >= bad_from ? NAN : logs::usual_loss(step); }

std::string event_file(int first, int last, int bad_from = kNever) {
  return steps(first, last, [&](int step) {
    return events::scalar("lr", step, 0.1) + events::scalar("loss", step, loss_at(step, bad_from));
  });
}

// Ten steps to a record and forty to an epoch. From `bad_from` it is dead in Trainer's way.
std::string trainer_values(int record, int bad_from, char quote, std::string_view nan) {
  const bool dead = record >= bad_from;
  return fmt::format("{0}loss{0}: {1:.4f}, {0}grad_norm{0}: {2}, {0}epoch{0}: {3}", quote,
                     dead ? 0 : logs::usual_loss(record), dead ? nan : "0.5", record / 4.0);
}

std::string trainer_state(int records, int bad_from = kNever) {
  return R"({"note": "a \" and a {", "log_history": [)" +
         steps(1, records,
               [&](int record) {
                 return fmt::format("\n{{{}, \"step\": {}}},",
                                    trainer_values(record, bad_from, '"', "NaN"), record * 10);
               }) +
         fmt::format(
             R"({{"step": {}, "train_loss": 9, "train_runtime": 1}}], "x": [{{"step": 1, "loss": 1}}]}})",
             records * 10);
}

std::string trainer_console(int records, int bad_from = kNever) {
  return steps(1, records, [&](int record) {
    return "{" + trainer_values(record, bad_from, '\'', "nan") + "}\n";
  });
}

Verdict verdict_on(const std::string& path, std::string_view bytes) {
  return Replay().feed(path, bytes).finish();
}

std::optional<std::int64_t> onset_step(const Verdict& verdict) {
  return verdict.latest().onset ? verdict.latest().onset->position.step : std::nullopt;
}

bool has_finding(const Verdict& verdict, std::string_view rule) {
  return std::ranges::count(verdict.latest().findings, rule, &Finding::rule) > 0;
}

TEST_CASE("a metric file may be cut, saved and restored at any byte") {
  std::string damaged = event_file(1, 5, 5);
  damaged[100] ^= 1;
  const std::pair<std::string, std::string> files[] = {
      {kEvents, damaged},
      {"trainer_state.json", trainer_state(4, 4)},
      {"m.jsonl",
       "{\"step\":1,\"a\":{\"loss\":2}}\n{\"st\n{\"step\":2,\"a\":{\"loss\":-Infinity}}"},
      {"m.csv", "\xEF\xBB\xBFstep;loss;n\r\n1;2,5;\"a\nb\"\r\n2;2;\r\n3;1,5;\r\n4;;\r\n"}};
  for (const auto& [path, bytes] : files) {
    const Verdict whole = verdict_on(path, bytes);
    REQUIRE(whole.total_records > 1);
    for (std::size_t cut = 1; cut < bytes.size(); ++cut) {
      Replay replay;
      replay.feed(path, bytes.substr(0, cut)).restart();
      const Verdict split = replay.feed(path, bytes.substr(cut)).finish();
      REQUIRE_MESSAGE(verdict_json_text(split) == verdict_json_text(whole),
                      fmt::format("{} cut at {}", path, cut));
    }
  }
}

TEST_CASE("a damaged event loses only itself, wherever the damage is") {
  const std::string before = event_file(1, 3);
  const std::string hit = events::scalar("loss", 4, 1);
  const std::string after = event_file(5, 8, 7);
  for (std::size_t at = 1; at < hit.size(); ++at) {
    std::string flipped = hit;
    flipped[at] ^= 4;
    for (const std::string& damaged : {flipped, hit.substr(0, at)}) {
      const Verdict verdict = verdict_on(kEvents, std::string(before).append(damaged) + after);
      CHECK(verdict.total_records == 7);
      CHECK(onset_step(verdict) == 7);
      CHECK(has_finding(verdict, "damaged_record"));
    }
  }
  CHECK_FALSE(has_finding(verdict_on(kEvents, before + hit.substr(0, 20)), "damaged_record"));
}

TEST_CASE("a scalar may be a tensor of any type") {
  using events::bytes_of, events::nested;
  const auto loss_of = [](char type, const std::string& field) {
    const std::string file = events::value("loss", 1, nested(8, std::string{'\x08', type} + field));
    return verdict_on(kEvents, file).latest().workers.at(0).loss;
  };
  CHECK(loss_of(1, nested(4, bytes_of(1.5F))) == 1.5);
  CHECK(loss_of(1, nested(5, bytes_of(1.5F))) == 1.5);
  CHECK(loss_of(2, nested(6, bytes_of(1.5))) == 1.5);
  CHECK(loss_of(9, nested(10, events::varint(300))) == 300);
  CHECK(loss_of(14, nested(13, events::varint(0x3FC0))) == 1.5);
  CHECK(loss_of(19, nested(13, events::varint(0xBE00))) == -1.5);
}

TEST_CASE("a loss on an axis of epochs does not restart the run, nor hide its NaN") {
  const auto file = [](int bad_epoch) {
    return steps(1, 4, [&](int epoch) {
      return event_file(epoch * 10, epoch * 10 + 9) +
             events::scalar("mean/loss", epoch, epoch == bad_epoch ? NAN : 1);
    });
  };
  const Verdict verdict = verdict_on(kEvents, file(kNever));
  CHECK(verdict.attempts.size() == 1);
  CHECK(verdict.total_records == 40);
  CHECK(verdict.latest().status == Status::kHealthy);
  CHECK(verdict_on(kEvents, file(2)).latest().status == Status::kRecovered);
}

TEST_CASE("the loss of a later phase is judged") {
  const std::string later = steps(
      11, 15, [](int step) { return events::scalar("tuning_loss", step, loss_at(step, 14)); });
  CHECK(onset_step(verdict_on(kEvents, event_file(1, 10) + later)) == 14);
}

TEST_CASE("the results that follow a dead run are no new launch") {
  Replay replay;
  replay.feed(kEvents, event_file(1, 9, 5));
  replay.feed("tb/1900.5/events.out.tfevents.2.host", events::scalar("loss", 20, 1));
  CHECK(replay.finish().latest().status == Status::kDiverged);
}

TEST_CASE("a blank is NaN only where every row had a value") {
  const std::string start = "step,loss,lr,val_loss\n1,3,1,\n2,2,1,\n3,1,1,\n";
  CHECK(onset_step(verdict_on("m.csv", start + "4,,1,\n5,,1,\n")) == 4);
  CHECK(verdict_on("m.csv", start + "4,,1,2\n5,1,1,\n").latest().status == Status::kHealthy);
  CHECK(verdict_on("m.csv", "step,loss,lr\n1,3,1\n2,,1\n3,2,1\n4,,1\n5,1,1\n6,,1\n")
            .latest()
            .status == Status::kHealthy);
}

TEST_CASE("a loss in CSV is read inside its type's name, and otherwise reported") {
  const Verdict verdict =
      verdict_on("m.csv", "step,loss\n1,2\n2,#VALUE!\n3,\"tensor(nan, device='cpu')\"\n");
  CHECK(onset_step(verdict) == 3);
  CHECK(has_finding(verdict, "damaged_record"));
}

TEST_CASE("a file that is written again with a new column is still one attempt") {
  Replay replay;
  replay.feed("m.csv", "loss,step\n3,1\n2,2\n").truncate("m.csv");
  const Verdict verdict = replay.feed("m.csv", "acc,loss,step\n,3,1\n,2,2\n1,1,3\n").finish();
  CHECK(verdict.attempts.size() == 1);
  CHECK(verdict.total_records == 3);
}

TEST_CASE("copies of the history count once, and lend their steps to the console") {
  Replay replay;
  replay.feed("train.log", trainer_console(12, 7));
  replay.feed("out/checkpoint-40/trainer_state.json", trainer_state(4));
  CHECK(replay.finish().latest().safe_global_step == 40);
  const Verdict verdict =
      replay.feed("out/checkpoint-120/trainer_state.json", trainer_state(12, 7)).finish();
  CHECK(verdict.format == "hf-trainer");
  CHECK(verdict.total_records == 12);
  CHECK(onset_step(verdict) == 70);
  CHECK(verdict.latest().safe_global_step == 60);
}

TEST_CASE("a NaN in a metric file beside a healthy console is a divergence that stops no job") {
  const WallTime start(500000h);
  Replay replay;
  replay.touch(kEvents, start).feed(kEvents, event_file(1, 200, 20));
  replay.touch("train.log", start + 1min).feed("train.log", logs::megatron(200));
  const Verdict verdict = replay.finish();
  CHECK(onset_step(verdict) == 20);
  CHECK(verdict.total_records == 200);
  CHECK(verdict.latest().confirmed);
  CHECK_FALSE(verdict.latest().may_stop);

  const Verdict next_day = replay.touch("train.log", start + 24h).feed("train.log", "\n").finish();
  CHECK(next_day.latest().status == Status::kHealthy);
  CHECK(has_finding(next_day, "older_file"));
}

TEST_CASE("a relaunch minutes later is told from a dead launch's metric file by its steps") {
  const WallTime start(500000h);
  const std::string resumed = logs::megatron(300).substr(logs::megatron(80).size());
  for (const std::string& console : {resumed, logs::megatron(50)}) {
    Replay replay;
    replay.touch(kEvents, start).feed(kEvents, event_file(1, 200, 95));
    const Verdict verdict =
        replay.touch("train.log", start + 3min).feed("train.log", console).finish();
    CHECK(verdict.latest().status == Status::kHealthy);
    CHECK(has_finding(verdict, "older_file"));
  }
  Replay lagging;
  lagging.touch(kEvents, start).feed(kEvents, event_file(1, 200, 95));
  lagging.touch("train.log", start + 3min).feed("train.log", logs::megatron(300));
  CHECK(onset_step(lagging.finish()) == 95);
}

TEST_CASE("what was on disk before a watched launch neither condemns nor ends it") {
  const WallTime start(500000h);
  const ReadTime live{.now = start + 2min, .last_old_line = 0, .watch_began = start + 1min};
  Replay old_file;
  old_file.touch(kEvents, start).feed(kEvents, event_file(1, 200, 20));
  old_file.touch("train.log", start + 2min).feed("train.log", logs::megatron(5), live);
  CHECK(old_file.finish().latest().status == Status::kHealthy);

  Replay old_console;
  old_console.touch("train.log", start)
      .feed("train.log", logs::megatron(50) + "Model diverged with loss = NaN\n");
  old_console.touch(kEvents, start + 2min).feed(kEvents, event_file(1, 5), live);
  CHECK(old_console.so_far(live.now).latest().status == Status::kHealthy);
  CHECK(old_console.so_far(live.now).latest().ending == Ending::kRunning);
}

TEST_CASE("a JSON list of records is a metric file, and a list of anything else is not") {
  const auto verdict_of_list = [](const std::string& list) {
    return Replay().feed("history.json", list).finish();
  };
  const Verdict verdict = verdict_of_list(
      "[\n"
      R"({"step": 1, "train": {"loss": 2.5}}, {"step": 2, "train": {"loss": NaN}}])");
  CHECK(verdict.format == "json");
  CHECK(verdict.latest().onset->position.step == 2);
  CHECK(verdict_of_list(R"([{"id": 1, "score": 0.5}])").latest().status == Status::kUnknown);
}

TEST_CASE("a silent metric file is no stall") {
  const WallTime start(500000h);
  Replay replay;
  for (int step = 1; step <= 50; ++step)
    replay.feed(kEvents, event_file(step, step), {.now = start + step * 1s});
  CHECK(replay.so_far(start + 24h).latest().ending == Ending::kRunning);
}

}  // namespace
}  // namespace nanwatch
