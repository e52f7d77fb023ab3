#include "detect/verdicts.h"

namespace nanwatch {
namespace {

using logs::megatron;
using Line = logs::Megatron;

constexpr int kEnd = INT32_MAX;

// Steps 101 to 700 are changed.
Verdict lasting(const std::function<void(Line&)>& change, std::string_view rules = {}) {
  return verdict_of(megatron(700, 101, kEnd, change), rules);
}

Verdict passing(int steps, const std::function<void(Line&)>& change) {
  return verdict_of(megatron(200, 101, 101 + steps, change));
}

TEST_CASE("a dead model that prints no NaN loss is diverged, and may be stopped") {
  CHECK(gist(lasting([](Line& line) {
          line.loss.reset();
          line.grad_norm = 0;
        })) == "diverged at 101 after 100, by missing_loss, confirmed, may stop");
  CHECK(gist(lasting([](Line& line) { line.grad_norm = INFINITY; })) ==
        "diverged at 101 after 100, by value, confirmed, may stop");
  CHECK(gist(lasting([](Line& line) { line.loss_scale = 1e-9; })) ==
        "diverged at 101 after 100, by loss_scale, confirmed, may stop");
  CHECK(gist(lasting([](Line& line) { line.skipped = 1; })) ==
        "diverged at 101 after 100, by skipped_updates, confirmed, may stop");
}

TEST_CASE("a heuristic diverges a run but does not stop it, unless the user says so") {
  const auto zero = [](Line& line) { line.loss = 0; };
  CHECK(gist(lasting(zero)) == "diverged at 101 after 100, by zero_loss, confirmed");
  CHECK(gist(lasting([](Line& line) { line.loss = 1.234567; })) ==
        "diverged at 102 after 101, by frozen_loss, confirmed");
  CHECK(gist(lasting([](Line& line) { *line.loss *= 40; })) ==
        "diverged at 101 after 100, by explosion, confirmed");
  CHECK(lasting(zero, "[zero_loss]\nactions = ['stop']").latest().may_stop);

  std::string home_made;
  for (int step = 1; step < 200; ++step) {
    home_made += fmt::format("step={} loss={}\n", step, step < 9 ? 1.0 / step : NAN);
  }
  CHECK(gist(verdict_of(home_made)) == "diverged at 9 after 8, by value, confirmed, may stop");
}

TEST_CASE("routine trouble raises nothing") {
  const std::function<void(Line&)> changes[] = {
      [](Line& line) { line.grad_norm = NAN; },
      [](Line& line) { line.loss = 0; },
      [](Line& line) { line.loss = 0.812345; },
      [](Line& line) { line.loss_scale = 1; },
      [](Line& line) { line = {line.step, std::nullopt, NAN, 512, 1}; },
  };
  for (const auto& change : changes) {
    const Verdict verdict = passing(4, change);
    CHECK(gist(verdict) == "healthy");
    CHECK(alarms_of(verdict) == "");
  }
}

TEST_CASE("a loss that falls to zero by itself is healthy") {
  CHECK(gist(verdict_of(megatron(3000, 1, kEnd, [](Line& line) {
          line.loss = std::round(2e4 * std::exp(-line.step / 100.0)) / 1e4;
        }))) == "healthy");
}

TEST_CASE("a spike is a warning, and joins a later incident as a precursor") {
  const auto spike = [](Line& line) { *line.loss *= 9; };
  CHECK(gist(passing(1, spike)) == "healthy");
  CHECK(alarms_of(passing(1, spike)) == "warning loss_spike");
  CHECK(alarms_of(passing(1, [](Line& line) { line.grad_norm = 90; })) ==
        "warning grad_norm_spike");

  const Verdict dead = verdict_of(megatron(110, 101, kEnd, [](Line& line) {
    line.loss = line.step == 101 ? 9 : line.step == 102 ? *line.loss : NAN;
  }));
  CHECK(alarms_of(dead) == "critical nan_onset, warning loss_spike before");
  CHECK(dead.latest().safe_until->step == 100);
}

TEST_CASE("the way back from one very low value is no spike") {
  for (const double dip : {1e-4, 1e-60}) {
    CHECK(alarms_of(verdict_of(megatron(340, 295, kEnd, [&](Line& line) {
            if (line.step == 295) line.loss = line.grad_norm = dip;
          }))).empty());
  }
}

TEST_CASE("a jump stands out from a loss that has been falling fast") {
  CHECK(alarms_of(verdict_of(megatron(60, 1, kEnd, [](Line& line) {
          line.loss = (line.step < 58 ? 900.0 : 4500.0) / (5 + line.step);
        }))) == "warning loss_spike");
}

TEST_CASE("early in a run, only a large jump is a spike") {
  const auto jump_at = [](int step, double factor) {
    return alarms_of(
        verdict_of(megatron(15, step, kEnd, [&](Line& line) { *line.loss *= factor; })));
  };
  CHECK(jump_at(10, 4.5) == "warning loss_spike");
  CHECK(jump_at(10, 3).empty());
  CHECK(jump_at(3, 4.5).empty());
}

TEST_CASE("an explosion that runs into a NaN is its precursor") {
  const Verdict verdict = lasting([](Line& line) { *line.loss *= line.step < 200 ? 40 : NAN; });
  CHECK(gist(verdict) == "diverged at 200 after 199, by value, confirmed, may stop");
  CHECK(verdict.latest().safe_until->step == 100);
}

TEST_CASE("a NaN in validation alone is a warning") {
  const Verdict verdict =
      verdict_of(megatron(50) + " validation loss at iteration 50 | lm loss value: NAN |\n");
  CHECK(gist(verdict) == "healthy");
  CHECK(alarms_of(verdict) == "warning validation_nan");
}

TEST_CASE("one rank far from its peers is a warning") {
  std::string log;
  for (int batch = 0; batch < 30; ++batch) {
    for (int rank = 0; rank < 8; ++rank) {
      log += logs::Icefall{rank, 8}.record(batch, logs::usual_loss(batch) * (rank == 5 ? 4 : 1));
    }
  }
  const Verdict verdict = verdict_of(log);
  CHECK(alarms_of(verdict) == "warning rank_outlier");
  CHECK(verdict.latest().findings[0].where->rank == 5);
}

TEST_CASE("a rule file changes severities and adds rules") {
  const auto zero = [](Line& line) { line.loss = 0; };
  CHECK(alarms_of(lasting(zero, "[zero_loss]\nseverity = 'warning'")) == "warning zero_loss");
  CHECK(alarms_of(lasting(zero, "[zero_loss]\nseverity = 'off'")) == "");

  const Verdict verdict =
      verdict_of(megatron(50, 40, 43, [](Line& line) { line.grad_norm = 2; }) + "Xid 79 on GPU 3\n",
                 "[[threshold]]\nname = 'steep'\nmetric = 'grad.norm'\nabove = 1\nrecords = 3\n"
                 "[[message]]\nname = 'xid'\npattern = 'Xid \\d+'\nseverity = 'critical'\n");
  CHECK(gist(verdict) == "healthy");
  CHECK(alarms_of(verdict) == "critical xid, warning steep");
}

TEST_CASE("a wrong rule file names the line and the fix") {
  const std::pair<const char*, const char*> mistakes[] = {
      {"\n[nan_onsets]", "rules.toml:2: "},
      {"[stall]\nquiet_second = 5", "rules.toml:2: "},
      {"[stall]\n\nactions = ['stop']", "rules.toml:3: this rule has no action \"stop\""},
      {"[nan_onset]\nrecords = -1", "rules.toml:2: 'records' is out of range"},
      {"[[threshold]]\nname = 'a'\nmetric = 'b'", "rules.toml:1: the threshold has no bound"},
      {"[[message]]\nname = 'a'\npattern = 'x*'", "rules.toml:3: the pattern matches an empty"},
  };
  for (const auto& [text, message] : mistakes) {
    const char* rules = text;
    CHECK_THROWS_WITH(parsers_and_rules_with(rules), doctest::Contains(message));
    CHECK_THROWS_WITH(parsers_and_rules_with(rules), doctest::Contains("\n  fix: "));
  }
}

TEST_CASE("the quick test for a high value passes every one that is high, and few others") {
  for (int step = -3000; step < 3000; ++step) {
    const double log_level = step * 0.0137;
    for (const double factor : {0.6, 1.0, 1.44, 2.0, 3.0, 10.0}) {
      const double bound = factor * std::exp(log_level);
      if (!may_exceed(bound, factor, log_level) || may_exceed(bound * 0.85, factor, log_level))
        FAIL_CHECK(factor << " times e to the " << log_level);
    }
  }
  CHECK_FALSE(may_exceed(-1e9, 2, 0));
  CHECK(may_exceed(1e-9, 0, 0));
}

}  // namespace
}  // namespace nanwatch
