#include "detect/verdicts.h"

namespace nanwatch {
namespace {

using logs::Icefall;

// Four ranks that log batches 0 to 99, each NaN from its own batch on.
Files four_ranks(std::array<int, 4> bad_from, int interval = 1) {
  Files files;
  for (int rank = 0; rank < 4; ++rank) {
    files.emplace_back(fmt::format("log-{}", rank),
                       Icefall{rank, 4}.records(0, 100, bad_from[rank], INT32_MAX, interval));
  }
  return files;
}

constexpr int kNever = INT32_MAX;

TEST_CASE("a log with nothing recognised is never healthy") {
  CHECK(verdict_of("hello\nINFO the information is nan-free\n").latest().status ==
        Status::kUnknown);
}

TEST_CASE("a NaN is confirmed only once it has lasted") {
  CHECK(gist(verdict_of(Icefall{}.records(0, 20))) == "healthy");
  CHECK(gist(verdict_of(Icefall{}.records(0, 21, 20))) == "diverged at 20 after 19, by value");
  CHECK(gist(verdict_of(Icefall{}.records(0, 69, 20))) == "diverged at 20 after 19, by value");
  CHECK(gist(verdict_of(Icefall{}.records(0, 70, 20))) ==
        "diverged at 20 after 19, by value, confirmed, may stop");
}

TEST_CASE("the onset is that of the stretch that never ended, or else of the first") {
  const std::string blip = Icefall{}.records(0, 30, 10, 12);
  CHECK(gist(verdict_of(blip)) == "recovered at 10 after 9, by value");
  CHECK(gist(verdict_of(blip + Icefall{}.records(30, 50, 40, 41))) ==
        "recovered at 10 after 9, by value");
  CHECK(gist(verdict_of(blip + Icefall{}.records(30, 50, 45))) ==
        "diverged at 45 after 44, by value");
}

TEST_CASE("a log that starts out bad has no last finite record") {
  CHECK(gist(verdict_of(Icefall{}.records(5, 8, 0))) == "diverged at 5 after ?, by value");
}

TEST_CASE("the spread says no more than the ranks' records show") {
  CHECK(spread_of(verdict_on(four_ranks({74, 74, 73, 74}))) ==
        "staggered from [2] to [0, 1, 2, 3]");
  CHECK(spread_of(verdict_on(four_ranks({74, 74, 73, 74}, 10))) ==
        "simultaneous from [] to [0, 1, 2, 3]");
  CHECK(spread_of(verdict_on(four_ranks({kNever, 73, kNever, kNever}))) ==
        "isolated from [1] to [1]");

  Files behind = four_ranks({kNever, 73, kNever, kNever});
  behind[3].second = Icefall{3, 4}.records(0, 60);
  CHECK(spread_of(verdict_on(behind)) == "unknown from [] to [1]");
}

TEST_CASE("a fatal message confirms at once, and names the rank and host") {
  const Verdict verdict =
      verdict_of(logs::megatron(30) +
                 "RuntimeError: Rank 6, node gpu04, device 2, iteration 31: Unexpected result nan "
                 "(message='found NaN in local forward loss calculation')\n");
  CHECK(gist(verdict) == "diverged at 31 after 30, by message, confirmed");
  CHECK(spread_of(verdict) == "unknown from [6] to [6]");
  CHECK(verdict.latest().onset->host == "gpu04");
  CHECK(verdict.latest().ending == Ending::kCrashed);
}

TEST_CASE("a record printed on the way out is no recovery, but one past the fatal step is") {
  const std::string died =
      "iter 20 loss 2.5\niter 40 loss 2.4\niter 60 loss 2.3\n"
      "FloatingPointError: Loss became infinite or NaN at iteration=73!\n";
  CHECK(gist(verdict_of(died + "iter 73 loss 2.2\n")) ==
        "diverged at 73 after 60, by message, confirmed");
  CHECK(!verdict_of(died + "iter 80 loss 2.2\n").latest().confirmed);
}

TEST_CASE("an abort without a step begins at the first update skipped since the last record") {
  const Verdict verdict = verdict_of(
      "step 10 loss 2.5\nnon-finite gradients, skipping step 11\nstep 20 loss 2.4\n"
      "non-finite gradients, skipping step 23\nnon-finite gradients, skipping step 24\n"
      "non-finite gradients, aborting\n");
  CHECK(gist(verdict) == "diverged at 23 after 20, by message, confirmed");
  CHECK(verdict.latest().onset->line == 4);
}

TEST_CASE("validation stands in where nothing else is logged, and never stops a job") {
  std::string log;
  for (int step = 100; step <= 9000; step += 100)
    log += fmt::format("step {} val_loss {}\n", step, step < 500 ? logs::usual_loss(step) : NAN);
  CHECK(gist(verdict_of(log)) == "diverged at 500 after 400, by value");
  CHECK(gist(verdict_of(log + "step 1 loss 2.5\n")) == "healthy");
  CHECK(verdict_of(log + "step 1 loss 2.5\n").total_records == 1);
  CHECK(verdict_of("step 0 val_loss 2.5\n").latest().status == Status::kUnknown);
}

TEST_CASE("epochs count as records where no step is logged") {
  CHECK(verdict_of("Epoch 1, loss 2.5\nEpoch 2, loss 2.4\nEpoch 3, loss 2.3\n").total_records == 3);
}

TEST_CASE("warnings, tensors and the dump of the bad batch are in the answer") {
  const Icefall job{0, 1};
  const Verdict verdict = verdict_of(
      job.records(0, 40) + "model.py:7: RuntimeWarning: invalid value encountered in divide\n" +
      job.line(40, "Saving batch to exp/batch-77.pt") +
      "ValueError: The sum of encoder.layers.3.output is not finite: tensor([nan])\n");
  CHECK(gist(verdict) == "diverged at ? after 39, by message, confirmed");
  const auto any = [&](auto holds) {
    return std::ranges::any_of(verdict.latest().findings, holds);
  };
  CHECK(any([](const Finding& f) { return f.tensor == "encoder.layers.3.output"; }));
  CHECK(any([](const Finding& f) { return f.path == "exp/batch-77.pt"; }));
  CHECK(any([](const Finding& f) {
    return f.precursor && f.where->text.find("invalid value") != std::string::npos;
  }));
}

TEST_CASE("a decaying mean gives the unlogged batch at which the NaN began") {
  for (const int truth : {1005, 1023, 1047}) {
    CAPTURE(truth);
    std::string log;
    double sum = 0;
    double frames = 0;
    for (int batch = 0; batch <= 1100; ++batch) {
      sum = sum * 0.995 + (batch < truth ? 0.4 : 0);
      frames = frames * 0.995 + 1;
      if (batch % 50 != 0) continue;
      log += Icefall{}.line(
          batch, fmt::format("Epoch 1, batch {}, loss[loss={:.4g}, over 9.00 frames. ], "
                             "tot_loss[loss={:.4g}, over 9.00 frames. ], batch size: 8",
                             batch, batch < truth ? logs::usual_loss(batch) : NAN, sum / frames));
    }
    const Verdict verdict = verdict_of(log);
    CHECK(verdict.latest().onset->position.step == 1050);
    CHECK(verdict.latest().onset->estimated_step == truth);
    CHECK(verdict.latest().since_onset == std::chrono::seconds(50));
  }
}

TEST_CASE("a closing line finishes a run, whatever its status") {
  const Icefall job;
  const Verdict verdict = verdict_of(job.records(0, 9, 5) + job.line(9, "Done!"));
  CHECK(verdict.latest().status == Status::kDiverged);
  CHECK(verdict.latest().ending == Ending::kFinished);
  CHECK(verdict_of(job.records(0, 9)).latest().ending == Ending::kUnknown);
}

}  // namespace
}  // namespace nanwatch
