#include <filesystem>
#include <random>

#include "detect/verdicts.h"
#include "util/files.h"

namespace nanwatch {
namespace {

std::vector<std::size_t> line_starts(std::string_view log) {
  std::vector<std::size_t> starts;
  for (std::size_t at = log.find('\n'); at != log.npos && at + 1 < log.size();
       at = log.find('\n', at + 1))
    starts.push_back(at + 1);
  return starts;
}

std::string outcome_of(const Verdict& verdict) {
  return fmt::format("{}; {}; {} records in {} attempts; {}", gist(verdict), spread_of(verdict),
                     verdict.total_records, verdict.latest().number,
                     name_of(verdict.latest().ending));
}

// Cuts the log in two at every `stride`th line, and in three at some.
void check_cuts(const std::string& log, std::size_t stride = 1) {
  const std::string whole = outcome_of(verdict_of(log));
  const std::vector<std::size_t> starts = line_starts(log);
  std::mt19937 random(starts.size());
  for (std::size_t line = 0; line < starts.size(); line += stride) {
    CAPTURE(line + 2);
    const std::size_t cut = starts[line];
    REQUIRE(outcome_of(verdict_on({{"a.log.1", log.substr(0, cut)}, {"a.log", log.substr(cut)}})) ==
            whole);
    const std::size_t later = line + 1 + random() % 6;
    if (later >= starts.size()) continue;
    CAPTURE(later + 2);
    const std::size_t second = starts[later];
    REQUIRE(outcome_of(verdict_on({{"a.log", log.substr(second)},
                                   {"a.log-20310402", log.substr(cut, second - cut)},
                                   {"a.log-20310401", log.substr(0, cut)}})) == whole);
  }
}

// Sixty records, ten steps apart, with `change` applied to those in [from, to).
std::string sixty_records(int from, int to,
                          const std::function<void(logs::Megatron&, int)>& change) {
  std::string text;
  for (int index = 0; index < 60; ++index) {
    logs::Megatron line{10 + index * 10};
    if (index >= from && index < to) change(line, index - from);
    text += line.text();
  }
  return text;
}

TEST_CASE("a log cut into files at any line gives the same verdict") {
  const std::vector<std::pair<std::string, std::function<void(logs::Megatron&, int)>>> faults = {
      {"value", [](logs::Megatron& line, int) { line.loss = NAN; }},
      {"value", [](logs::Megatron& line, int) { line.grad_norm = INFINITY; }},
      {"value", [](logs::Megatron& line, int) { line.loss = 0, line.grad_norm = NAN; }},
      {"missing_loss", [](logs::Megatron& line, int) { line.loss.reset(), line.grad_norm = 0; }},
      {"zero_loss", [](logs::Megatron& line, int) { line.loss = 0; }},
      {"zero_loss", [](logs::Megatron& line, int since) { line.loss = since < 3 ? 0 : NAN; }},
      {"loss_scale", [](logs::Megatron& line, int) { line.loss_scale = 1e-7; }},
      {"skipped_updates", [](logs::Megatron& line, int) { line.skipped = 10; }},
      {"frozen_loss", [](logs::Megatron& line, int) { line.loss = 0.81234; }},
      {"explosion", [](logs::Megatron& line, int) { *line.loss *= 40; }},
      {"explosion", [](logs::Megatron& line, int since) { *line.loss *= since == 0 ? 400 : 40; }},
      {"value", [](logs::Megatron& line, int since) { *line.loss *= since < 12 ? 40 : NAN; }}};
  for (const auto& [evidence, change] : faults) {
    for (const int until : {45, 60}) {
      const std::string log = sixty_records(15, until, change);
      const Verdict verdict = verdict_of(log);
      INFO(gist(verdict));
      REQUIRE(verdict.latest().status == (until == 60 ? Status::kDiverged : Status::kRecovered));
      if (until == 60) CHECK(name_of(verdict.latest().onset->evidence) == evidence);
      check_cuts(log);
    }
  }
}

TEST_CASE("a cut joins short trouble, and makes none of a healthy run") {
  check_cuts(sixty_records(20, 26, [](logs::Megatron& line, int) { line.grad_norm = NAN; }));
  check_cuts(sixty_records(20, 24, [](logs::Megatron& line, int) { line.grad_norm = NAN; }));
  // It falls to almost nothing and comes back part of the way.
  check_cuts(sixty_records(
      10, 60, [](logs::Megatron& line, int since) { *line.loss *= since < 25 ? 0.01 : 0.2; }));
  // It is often 0, as a reward can be.
  check_cuts(sixty_records(0, 60, [](logs::Megatron& line, int since) {
    *line.loss *= since % 9 < 3 ? 1 : since > 9 || since % 2 == 0 ? 0 : 1;
  }));
}

TEST_CASE("a cut may fall between two losses of one step, or between two ranks") {
  std::string losses;
  std::string ranks;
  for (int step = 1; step <= 30; ++step) {
    losses += fmt::format("step {0} g_loss {1:.4f}\nstep {0} d_loss {2:.4f}\n", step * 10,
                          step < 12 ? 9 * logs::usual_loss(step) : NAN, logs::usual_loss(step) / 9);
    for (const int rank : {0, 1}) ranks += logs::Icefall{rank}.records(step, step + 1, 20 + rank);
  }
  CHECK(gist(verdict_of(losses)) == "diverged at 120 after 110, by value, confirmed");
  check_cuts(losses);
  check_cuts(ranks);
}

TEST_CASE("a cut may fall anywhere in a restart") {
  const logs::Icefall again{.start = 500};
  const std::string first = logs::Icefall{}.started() + logs::Icefall{}.records(0, 12, 8);
  check_cuts(first + again.started() + again.records(5, 15));
  check_cuts(first + again.started() + again.records(20, 30));
}

TEST_CASE("a rotated part is no copy of an earlier attempt that had the same NaNs") {
  const auto steps = [](int attempt, int from, int to) {
    std::string text;
    for (int step = from; step <= to; ++step)
      text += logs::Megatron{step, step < 20 ? logs::usual_loss(step, attempt) : NAN}.text();
    return text;
  };
  // The first attempt's second part begins at step 23, and ends at 30.
  for (const auto& [first, last] : {std::pair(23, 26), {23, 30}, {15, 30}}) {
    CAPTURE(first);
    CAPTURE(last);
    const Verdict verdict = verdict_on({{"a.log.4", steps(1, 1, 22)},
                                        {"a.log.3", steps(1, 23, 30)},
                                        {"a.log.2", steps(2, 1, first - 1)},
                                        {"a.log.1", steps(2, first, last)},
                                        {"a.log", steps(2, last + 1, 40)}});
    CHECK(verdict.latest().number == 2);
    CHECK(verdict.total_records == 70);
  }
}

TEST_CASE("each trainer's sample gives the same verdict when it is cut") {
  for (const auto* name :
       {"icefall/diverged/log-train-2026-03-09-21-40-12-3", "openseq2seq/diverged/train.log",
        "openseq2seq/healthy/train.log", "returnn/diverged/returnn.horovod-0-4.log",
        "tortoise/diverged/console.log", "tortoise/healthy/console.log"}) {
    INFO(std::string(name));
    check_cuts(
        read_small_file(std::filesystem::path(NANWATCH_SOURCE_DIR "/sample_logs") / name, 1 << 20),
        3);
  }
}

TEST_CASE("a truncation that leaves a copy behind is a rotation") {
  const std::string before =
      logs::megatron(40, 30, 41, [](logs::Megatron& line) { line.loss = NAN; });
  const std::string after = logs::megatron(50, 30, 51, [](logs::Megatron& line) {
                              line.loss = NAN;
                            }).substr(before.size());
  Replay replay;
  replay.feed("a.log", before).truncate("a.log").feed("a.log", after);
  CHECK(replay.so_far().latest().number == 2);
  replay.feed("a.log.1", before);
  CHECK(outcome_of(replay.finish()) == outcome_of(verdict_of(before + after)));
}

}  // namespace

}  // namespace nanwatch
