#include "model/time.h"

#include <fmt/core.h>

#include <array>

namespace nanwatch {
namespace {

namespace chrono = std::chrono;

constexpr int kNoYear = 1972;  // A leap year, so that 29 February is a date.

// A run of digits. Only the first six count, which is all that a fraction needs.
struct Digits {
  int value = 0;
  int length = 0;
  char before = 0;
  std::size_t begin = 0;
};

bool is_decimal(char byte) { return byte >= '0' && byte <= '9'; }

// The first at `at` or after it, which moves past it. Of length 0 when none is left.
[[gnu::always_inline]] inline Digits next_digits(std::string_view text, std::size_t& at) {
  Digits run;
  for (; at < text.size() && !is_decimal(text[at]); ++at) run.before = text[at];
  run.begin = at;
  for (; at < text.size() && is_decimal(text[at]); ++at) {
    if (run.length == 6) continue;
    run.value = run.value * 10 + (text[at] - '0');
    ++run.length;
  }
  return run.length > 0 ? run : Digits{};
}

int milliseconds_of(const Digits& fraction) {
  if (fraction.before != '.' && fraction.before != ',') return 0;
  static constexpr std::array kToMicroseconds = {0, 100000, 10000, 1000, 100, 10, 1};
  return fraction.value * kToMicroseconds[fraction.length] / 1000;
}

// A timestamp as far as its minute, which most lines share with the line before.
struct Minute {
  std::optional<LogTime> time;
  std::size_t length = 0;  // Of the text before the seconds.
};

Minute minute_of(int year, int month, int day, const Digits* clock) {
  if (year > 9999 || month > 12 || day > 31) return {};
  const chrono::year_month_day date{chrono::year(year), chrono::month(month), chrono::day(day)};
  if (!date.ok() || clock[0].value > 23 || clock[1].value > 59) return {};
  return {
      chrono::local_days(date) + chrono::hours(clock[0].value) + chrono::minutes(clock[1].value),
      clock[2].length > 0 ? clock[2].begin : std::string_view::npos};
}

bool names_its_month(std::string_view text) { return text[0] >= 'A' && text[0] <= 'Z'; }

Minute read_minute(std::string_view text) {
  std::array<Digits, 6> runs;
  std::size_t at = 0;
  for (Digits& run : runs) run = next_digits(text, at);
  if (runs[3].length == 0) return {};
  if (text.size() > 7 && names_its_month(text)) {
    constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
    const std::size_t month = kMonths.find(text.substr(4, 3));
    if (month == std::string_view::npos || runs[4].length == 0) return {};
    return minute_of(runs[4].value, static_cast<int>(month / 3) + 1, runs[0].value, &runs[1]);
  }
  // The first colon follows the hour, which tells how many numbers the date has.
  if (runs[2].before == ':') {
    return minute_of(kNoYear, runs[0].value / 100, runs[0].value % 100, &runs[1]);
  }
  if (runs[3].before == ':') return minute_of(kNoYear, runs[0].value, runs[1].value, &runs[2]);
  if (runs[5].length == 0) return {};
  const int year = runs[0].length == 2 ? 2000 + runs[0].value : runs[0].value;
  return minute_of(year, runs[1].value, runs[2].value, &runs[3]);
}

Minute recall_minute(std::string_view text) {
  thread_local struct {
    std::array<char, 32> text{};
    Minute minute;
  } last;
  const std::size_t length = last.minute.length;
  if (length > 0 && length < text.size() && is_decimal(text[length]) &&
      text.starts_with({last.text.data(), length}))
    return last.minute;
  const Minute minute = read_minute(text);
  // After a month's name, the year comes last.
  if (minute.length <= last.text.size() && !names_its_month(text)) {
    text.copy(last.text.data(), minute.length);
    last.minute = minute;
  }
  return minute;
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
  auto [time, at] = recall_minute(text);
  const int seconds = next_digits(text, at).value;
  if (!time || seconds > 60) return std::nullopt;
  return *time + chrono::seconds(seconds) + Duration(milliseconds_of(next_digits(text, at)));
}

std::string time_text(LogTime time) { return clock_text(time.time_since_epoch(), has_year(time)); }

std::string time_text(WallTime time) { return clock_text(time.time_since_epoch(), true) + 'Z'; }

}  // namespace nanwatch
