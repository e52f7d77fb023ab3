// Injects each kind of fault into seeded healthy series, and prints for each rule how often and
// how soon it fires, and how often it fires on the healthy series alone:
//
//   build/evaluate_rules [SERIES]
//
// Exits with 1 when a critical rule raises a false alarm, or any rule never detects its fault.

#include <fmt/core.h>

#include <numbers>
#include <random>
#include <set>

#include "support/logs.h"
#include "support/replay.h"

namespace nanwatch {
namespace {

using Line = logs::Megatron;

constexpr int kHealthyRecords = 2000;
constexpr int kRecordsToDetect = 300;
constexpr int kRanks = 8;

// The standard's distributions differ between libraries; its engine does not.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  double uniform() { return (static_cast<double>(engine_()) + 0.5) / 4294967296.0; }
  double between(double low, double high) { return low * std::pow(high / low, uniform()); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937 engine_;
};

// A decaying loss with its own level, noise and log interval, a heavy tail of hard batches, and
// in half of the series a loss scaler that overflows at the start and now and then.
class Series {
 public:
  explicit Series(unsigned seed)
      : dice(seed), interval_(std::array{1, 10, 50, 100}[seed % 4]), scaled_(seed / 4 % 2 == 0) {}

  Line next() {
    ++record_;
    const double level = floor_ + (start_ - floor_) / std::pow(1 + record_ / pace_, 0.8);
    const double hard = dice.uniform() < 0.01 ? 3 : 1;
    Line line{record_ * interval_, level * std::exp(hard * noise_ * dice.normal()),
              norm_ * std::exp(hard * 0.3 * dice.normal()), scale_};
    if (scaled_ && (line.step <= 12 || dice.uniform() < interval_ / 1000.0)) {
      line.skipped = 1;
      line.grad_norm = dice.uniform() * interval_ < 1 ? NAN : line.grad_norm;
      if (interval_ == 1) line.loss.reset();
      scale_ = scale_ > 1024 ? scale_ / 2 : 65536;
    }
    return line;
  }

  [[nodiscard]] int interval() const { return interval_; }

  Dice dice;

 private:
  int interval_;
  bool scaled_;
  int record_ = 0;
  double start_ = dice.between(2, 12);
  double floor_ = start_ * dice.between(0.02, 0.4);
  double pace_ = dice.between(10, 300);
  double noise_ = dice.between(0.01, 0.3);
  double norm_ = dice.between(0.2, 50);
  double scale_ = scaled_ ? 16777216 : 1;
};

// What a fault has to work with. `age` counts its records from 0, and `size` is from 0 to 1.
struct Moment {
  int age;
  double size;
  int interval;
  double last_loss;
};

struct Fault {
  std::string_view rule;
  std::string_view text;
  void (*apply)(Line&, const Moment&);
};

void scale_loss(Line& line, double factor) { line.loss = line.loss.value_or(0) * factor; }

const Fault kFaults[] = {
    {"nan_onset", "NaN loss", [](Line& line, const Moment&) { line.loss = NAN; }},
    {"missing_loss", "No loss field",
     [](Line& line, const Moment&) {
       line.loss.reset();
       line.grad_norm = 0;
     }},
    {"grad_norm", "Infinite norm", [](Line& line, const Moment&) { line.grad_norm = INFINITY; }},
    {"loss_scale", "Scale halves at each record",
     [](Line& line, const Moment& at) { line.loss_scale = std::ldexp(1024, -at.age); }},
    {"skipped_updates", "Every update skipped",
     [](Line& line, const Moment& at) { line.skipped = at.interval; }},
    {"zero_loss", "Loss 0", [](Line& line, const Moment&) { line.loss = 0; }},
    {"frozen_loss", "Loss repeats", [](Line& line, const Moment& at) { line.loss = at.last_loss; }},
    {"explosion", "Loss stays 10 to 1,000 times higher",
     [](Line& line, const Moment& at) { scale_loss(line, 10 * std::pow(100, at.size)); }},
    {"loss_spike", "One loss 3 to 30 times higher",
     [](Line& line, const Moment& at) {
       scale_loss(line, at.age == 0 ? 3 * std::pow(10, at.size) : 1);
     }},
    {"grad_norm_spike", "One norm 20 to 2,000 times higher",
     [](Line& line, const Moment& at) {
       line.grad_norm *= at.age == 0 ? 20 * std::pow(100, at.size) : 1;
     }},
    {"rank_outlier", "One of 8 ranks 4 to 5 times higher",
     [](Line& line, const Moment& at) { scale_loss(line, 4 + at.size); }},
    {"validation_nan", "NaN at each 50th record's validation", [](Line&, const Moment&) {}},
};

// Logs one record of every rank; a fault is always in the last one.
void log_record(Replay& replay, Series& series, int ranks, const Fault* fault, Moment& moment) {
  const Line healthy = series.next();
  for (int rank = 0; rank < ranks; ++rank) {
    Line line = healthy;
    if (ranks > 1 && line.loss) scale_loss(line, std::exp(0.2 * series.dice.normal()));
    if (fault != nullptr && rank == ranks - 1) fault->apply(line, moment);
    replay.feed("train.log", fmt::format("{}: {}", rank, line.text()));
  }
  if (fault == nullptr) moment.last_loss = healthy.loss.value_or(moment.last_loss);
  if (healthy.step / series.interval() % 50 != 0) return;
  const bool bad = fault != nullptr && fault->rule == "validation_nan";
  replay.feed("train.log", fmt::format("0: validation loss at iteration {} | lm loss value: {} |\n",
                                       healthy.step, bad ? NAN : moment.last_loss));
}

std::map<std::string, std::int64_t> alarms_in(const Verdict& verdict) {
  std::map<std::string, std::int64_t> alarms;
  for (const Finding& finding : verdict.latest().findings) {
    if (finding.severity != Severity::kInfo) alarms[finding.rule] += finding.count;
  }
  return alarms;
}

// Records from the first faulty one to the rule's firing; empty when it does not fire.
std::optional<int> delay_of(const Fault& fault, unsigned seed) {
  const std::string rule(fault.rule);
  const int ranks = rule == "rank_outlier" ? kRanks : 1;
  Series series(seed);
  Replay replay;
  Moment moment{.size = series.dice.uniform(), .interval = series.interval()};
  const auto healthy = static_cast<int>(series.dice.between(50, 1000));
  for (int record = 0; record < healthy; ++record) {
    log_record(replay, series, ranks, nullptr, moment);
  }
  const std::int64_t before = alarms_in(replay.so_far())[rule];
  const bool critical =
      default_parsers_and_rules()->rule_book().rules(nullptr).find(rule)->critical();
  const int patience = rule.ends_with("spike") ? 1 : kRecordsToDetect;
  for (; moment.age < patience; ++moment.age) {
    log_record(replay, series, ranks, &fault, moment);
    const Verdict verdict = replay.so_far();
    // A rule that diverges a run warns before it fires, which does not count here.
    const bool fired = !critical || verdict.latest().status == Status::kDiverged;
    if (fired && alarms_in(verdict)[rule] > before) return moment.age;
  }
  return std::nullopt;
}

// Returns whether any was critical.
bool count_false_alarms(unsigned seed, std::map<std::string, std::int64_t>& total) {
  Series series(seed);
  Replay replay;
  Moment moment{};
  std::map<std::string, std::int64_t> most;
  bool critical = false;
  for (int record = 0; record < kHealthyRecords; ++record) {
    log_record(replay, series, seed % 5 == 0 ? kRanks : 1, nullptr, moment);
    const Verdict verdict = replay.so_far();
    critical = critical || verdict.latest().status != Status::kHealthy;
    for (const auto& [rule, count] : alarms_in(verdict)) most[rule] = std::max(most[rule], count);
  }
  for (const auto& [rule, count] : most) total[rule] += count;
  return critical;
}

bool evaluate(unsigned count) {
  bool sound = true;
  std::map<std::string, std::int64_t> false_alarms;
  for (unsigned seed = 0; seed < count; ++seed) {
    sound = !count_false_alarms(seed, false_alarms) && sound;
  }
  fmt::print(
      "| Rule | Fault | Detected, of {} | Delay: median, worst | False alarms in {} steps |\n"
      "|---|---|---|---|---|\n",
      count, count * kHealthyRecords);
  for (const Fault& fault : kFaults) {
    std::vector<int> delays;
    for (unsigned seed = 0; seed < count; ++seed) {
      if (const auto delay = delay_of(fault, seed)) delays.push_back(*delay);
    }
    std::ranges::sort(delays);
    sound = sound && !delays.empty();
    fmt::print(
        "| `{}` | {} | {} | {} | {} |\n", fault.rule, fault.text, delays.size(),
        delays.empty() ? "" : fmt::format("{}, {}", delays[delays.size() / 2], delays.back()),
        false_alarms[std::string(fault.rule)]);
  }
  return sound;
}

}  // namespace
}  // namespace nanwatch

int main(int argc, char** argv) try {
  return nanwatch::evaluate(argc > 1 ? std::stoul(argv[1]) : 200) ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 2;
}
