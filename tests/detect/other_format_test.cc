#include "detect/verdicts.h"

namespace nanwatch {
namespace {

using logs::Icefall;

// A home-made loop's steps in [from, to).
std::string loop(int from, int to, int bad_from = INT32_MAX) {
  std::string text;
  for (int step = from; step < to; ++step)
    text +=
        fmt::format("step {} loss {:.4f}\n", step, step < bad_from ? logs::usual_loss(step) : NAN);
  return text;
}

TEST_CASE("a trainer of another format that runs later in the same log is the latest attempt") {
  const Verdict verdict = verdict_of(logs::megatron(200) + loop(1, 12, 8));
  CHECK(gist(verdict) == "diverged at 8 after 7, by value");
  CHECK(verdict.format == "generic");
  CHECK(verdict.attempts.size() == 2);
  CHECK(verdict.total_records == 211);
}

TEST_CASE("one that ran earlier is an earlier attempt") {
  const Verdict verdict = verdict_of(loop(1, 30, 20) + logs::megatron(200));
  CHECK(gist(verdict) == "healthy");
  CHECK(verdict.format == "megatron");
  CHECK(verdict.attempts.front().status == Status::kDiverged);
}

TEST_CASE("a few finite lines of another format do not hide a death") {
  CHECK(gist(verdict_of(Icefall{}.records(0, 30, 20) + loop(1, 6))) ==
        "diverged at 20 after 19, by value");
}

TEST_CASE("another format that ends on NaN between the trainer's lines is a warning") {
  const Verdict verdict =
      verdict_of(Icefall{}.records(0, 30) + loop(1, 9, 5) + Icefall{}.records(30, 40));
  REQUIRE(!verdict.latest().findings.empty());
  const Finding& finding = verdict.latest().findings.front();
  CHECK(finding.rule == "other_format");
  CHECK(finding.severity == Severity::kWarning);
  CHECK(finding.where->line == 35);
}

TEST_CASE("a loss that can no longer be read is not passed over in silence") {
  const Verdict verdict =
      verdict_of(loop(1, 9) + "step 9 loss: ****\nstep 10 loss: ****\nstep 11 loss: ****\n");
  REQUIRE(verdict.latest().findings.size() == 1);
  CHECK(verdict.latest().findings.front().severity == Severity::kWarning);
  CHECK(verdict.latest().findings.front().summary.starts_with(
      "3 lines with a loss went unread, 3 of them after the last record"));
}

}  // namespace
}  // namespace nanwatch
