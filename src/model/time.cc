#include "model/time.h"

#include <fmt/core.h>

#include <array>

namespace nanwatch {
namespace {

namespace chrono = std::chrono;

constexpr int kNoYear = 1972;  // A leap year, so that 29 February is a date.

struct Digits {
  int value = 0;
  int length = 0;
  char before = 0;
};

// Only the first six digits of a run count, which is all that a fraction needs.
struct DigitRuns {
  explicit DigitRuns(std::string_view text) {
    Digits run;
    for (const char byte : text) {
      if (byte >= '0' && byte <= '9') {
        if (run.length < 6) run = {run.value * 10 + (byte - '0'), run.length + 1, run.before};
        continue;
      }
      add(run);
      run = {.before = byte};
    }
    add(run);
  }

  void add(const Digits& run) {
    if (run.length > 0 && count < runs.size()) runs[count++] = run;
  }

  std::array<Digits, 8> runs;
  std::size_t count = 0;
};

int milliseconds_of(const Digits& fraction) {
  if (fraction.before != '.' && fraction.before != ',') return 0;
  constexpr std::array kToMicroseconds = {0, 100000, 10000, 1000, 100, 10, 1};
  return fraction.value * kToMicroseconds[fraction.length] / 1000;
}

std::optional<LogTime> make_time(int year, int month, int day, const Digits* clock) {
  if (year > 9999 || month > 12 || day > 31) return std::nullopt;
  const chrono::year_month_day date{chrono::year(year), chrono::month(month), chrono::day(day)};
  if (!date.ok() || clock[0].value > 23 || clock[1].value > 59 || clock[2].value > 60) {
    return std::nullopt;
  }
  return chrono::local_days(date) + chrono::hours(clock[0].value) +
         chrono::minutes(clock[1].value) + chrono::seconds(clock[2].value) +
         Duration(milliseconds_of(clock[3]));
}

std::string clock_text(Duration since_epoch, bool with_year) {
  const auto days = chrono::floor<chrono::days>(since_epoch);
  const chrono::year_month_day date{chrono::sys_days(days)};
  const chrono::hh_mm_ss clock(since_epoch - days);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}",
                     with_year ? std::to_string(static_cast<int>(date.year())) : "-",
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

}  // namespace

WallTime wall_now() { return chrono::time_point_cast<Duration>(chrono::system_clock::now()); }

bool has_year(LogTime time) { return time.time_since_epoch() >= chrono::years(10); }

std::optional<LogTime> parse_log_time(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto [runs, count] = DigitRuns(text);
  if (count < 4) return std::nullopt;
  if (text.size() > 7 && text[0] >= 'A' && text[0] <= 'Z') {
    constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
    const std::size_t month = kMonths.find(text.substr(4, 3));
    if (month == std::string_view::npos || count < 5) return std::nullopt;
    return make_time(runs[4].value, static_cast<int>(month / 3) + 1, runs[0].value, &runs[1]);
  }
  // The first colon follows the hour, which tells how many numbers the date has.
  if (runs[2].before == ':') {
    return make_time(kNoYear, runs[0].value / 100, runs[0].value % 100, &runs[1]);
  }
  if (runs[3].before == ':') return make_time(kNoYear, runs[0].value, runs[1].value, &runs[2]);
  if (count < 6) return std::nullopt;
  const int year = runs[0].length == 2 ? 2000 + runs[0].value : runs[0].value;
  return make_time(year, runs[1].value, runs[2].value, &runs[3]);
}

std::string time_text(LogTime time) { return clock_text(time.time_since_epoch(), has_year(time)); }

std::string time_text(WallTime time) { return clock_text(time.time_since_epoch(), true) + 'Z'; }

}  // namespace nanwatch
