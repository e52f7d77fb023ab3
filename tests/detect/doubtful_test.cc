// Logs in which a sign of trouble is short, masked, or not what it seems.

#include "detect/verdicts.h"

namespace nanwatch {
namespace {

using logs::megatron;
using logs::usual_loss;
using Line = logs::Megatron;

std::string lines(int count, const std::function<std::string(int)>& line) {
  std::string text;
  for (int step = 1; step <= count; ++step) text += line(step) + '\n';
  return text;
}

std::string bar(int epoch, int step, std::string_view values) {
  return fmt::format("Epoch {}:  1%|#  | {}/900 [00:01<10:00, 1.0it/s, {}]", epoch, step, values);
}

TEST_CASE("a log that ends in a sign too short for its rule says so") {
  const auto overflow = [](Line& line) { line.grad_norm = NAN; };
  const Verdict verdict = verdict_of(megatron(60, 51, 61, overflow));
  CHECK(gist(verdict) == "healthy");
  CHECK(alarms_of(verdict) == "warning grad_norm");
  CHECK(alarms_of(verdict_of(megatron(60, 60, 61, overflow))).empty());
  CHECK(alarms_of(verdict_of(megatron(15, 1, 16, overflow))).empty());
}

TEST_CASE("a loss that was always 0 is a masked NaN once validation is NaN") {
  const std::string zeros = lines(8, [](int step) {
    return fmt::format("{{'loss': 0.0, 'learning_rate': 1e-05, 'epoch': 0.{}}}", step);
  });
  CHECK(gist(verdict_of(zeros)) == "healthy");
  const Verdict verdict =
      verdict_of(zeros + "{'eval_loss': nan, 'eval_runtime': 1.0, 'epoch': 0.8}\n" +
                 "{'loss': 0.0, 'learning_rate': 1e-05, 'epoch': 0.9}\n");
  CHECK(gist(verdict) == "diverged at ? after ?, by zero_loss");
  CHECK(verdict.latest().onset->line == 1);
}

TEST_CASE("a loss that is not yet set hides no NaN in later epochs, and stops no job") {
  CHECK(gist(verdict_of(lines(200, [](int step) {
          return bar(step / 50, step % 50 + 1, "loss=nan");
        }))) == "diverged at 1 after ?, by value, confirmed");
  CHECK(gist(verdict_of(lines(200, [](int step) {
          return bar(0, step, fmt::format("loss=nan, g_loss={}", usual_loss(step)));
        }))) == "healthy");
}

TEST_CASE("a mean that is the only loss diverges a run, but never stops it") {
  CHECK(gist(verdict_of(lines(200, [](int step) {
          return bar(0, step, step < 100 ? "train_loss_epoch=0.5" : "train_loss_epoch=nan");
        }))) == "diverged at 100 after 99, by value, confirmed");
  CHECK(gist(verdict_of(lines(9, [](int step) {
          return fmt::format("step {} running_loss {}", step, step < 5 ? usual_loss(step) : NAN);
        }))) == "diverged at 5 after 4, by value");
}

TEST_CASE("a loss under an unknown name is not missing") {
  CHECK(gist(verdict_of(megatron(100, 1, 101, [](Line& line) { line.loss.reset(); }))) ==
        "healthy");
}

TEST_CASE("a loss that stands still during a warm-up is not frozen") {
  CHECK(gist(verdict_of(lines(60, [](int step) {
          return fmt::format("{{'loss': 0.6931, 'learning_rate': {}e-09, 'epoch': 0.{:02}}}", step,
                             step);
        }))) == "healthy");
}

TEST_CASE("of two unlabelled processes, either may be the bad one") {
  for (const int bad : {0, 1}) {
    CHECK(gist(verdict_of(lines(18, [&](int line) {
            const int step = (line + 1) / 2;
            return fmt::format("step {} loss {}", step,
                               step >= 5 && line % 2 == bad ? NAN : usual_loss(step, line % 2));
          }))) == "diverged at 5 after 4, by value");
  }
}

TEST_CASE("a rank that loses its peer during a timeout is no suspect") {
  std::string log;
  for (int rank = 0; rank < 4; ++rank) log += logs::Icefall{rank, 4}.records(0, 5);
  log += "[rank0]: RuntimeError: [pair.cc:1] Connection closed by peer [10.0.0.1]:1\n";
  for (const int rank : {1, 3}) {
    log += fmt::format("[rank{}]: RuntimeError: Timed out waiting 9ms for recv operation\n", rank);
  }
  CHECK(verdict_of(log).latest().suspect_ranks == std::vector<Rank>{2});
}

TEST_CASE("a heading gives its epoch to steps that start again") {
  const auto epochs = [](bool headings) {
    return verdict_of(lines(12, [&](int line) {
      return fmt::format("{}step {} loss {}",
                         headings && line % 3 == 1 ? fmt::format("Epoch {}/4\n", line / 3 + 1) : "",
                         (line - 1) % 3 * 100, line < 6 ? usual_loss(line) : NAN);
    }));
  };
  CHECK(epochs(true).latest().number == 1);
  CHECK(epochs(true).latest().onset->position == Position{2, 200});
  CHECK(!epochs(false).latest().repeat);
}

TEST_CASE("a home-made loop's step can be in the bar beside its loss") {
  const Verdict verdict = verdict_of(lines(8, [](int step) {
    return fmt::format("{0}\nloss: {1}\n{0}",
                       fmt::format(" 1%|#  | {}/900 [00:08<10:00,  1.00it/s]", step * 10),
                       step < 5 ? usual_loss(step) : NAN);
  }));
  CHECK(gist(verdict) == "diverged at 50 after 40, by value");
  CHECK(verdict.latest().onset->step_from_progress_bar);
  CHECK(verdict_of("loss: 0.5\nloss: nan\n").total_records == 0);
}

}  // namespace
}  // namespace nanwatch
