#include "tail/rotation.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "tail/compression.h"

namespace nanwatch {
namespace {

constexpr std::string_view kDigits = "0123456789";

struct Rotation {
  std::string_view base;
  int age = 0;       // Larger is older: 0 for the live log, 1 for a date, more for a number.
  std::string date;  // Its digits alone, so that spellings compare.
};

// Trainers put dates and ranks in their names too, as in log-train-2026-03-01-12-00-00-3, so a
// long suffix is a rotation only after a name that is complete without it.
bool ends_like_a_log(std::string_view path) {
  constexpr std::array<std::string_view, 8> kEndings = {".log",   ".out",  ".err",   ".txt",
                                                        ".jsonl", ".json", "stdout", "stderr"};
  return std::ranges::any_of(kEndings, [&](auto ending) { return path.ends_with(ending); });
}

// 2026-03, 2026_03_01, 20260301 or seconds since 1970, and whatever time follows.
bool starts_with_date(std::string_view suffix) {
  const std::size_t first = std::min(suffix.find_first_not_of(kDigits), suffix.size());
  return first >= 8 || (first == 4 && suffix.size() >= 7 && suffix.starts_with("20"));
}

Rotation rotation_of(std::string_view path) {
  path = uncompressed_name(path);
  const std::size_t last = path.find_last_not_of(kDigits);
  if (last == std::string_view::npos) return {path};
  const std::string_view number = path.substr(last + 1);
  const std::size_t cut = path.find_last_not_of("0123456789-_.:TZ") + 1;
  if (cut < path.size() && ends_like_a_log(path.substr(0, cut)) &&
      std::string_view(".-_").find(path[cut]) != std::string_view::npos) {
    const std::string_view suffix = path.substr(cut + 1);
    Rotation rotation{path.substr(0, cut), 1};
    if (starts_with_date(suffix)) {
      for (const char c : suffix) {
        if (kDigits.find(c) != std::string_view::npos) rotation.date += c;
      }
      return rotation;
    }
  }
  const std::string_view base = path.substr(0, last);
  if (path[last] != '.' || number.empty() || number.size() > (ends_like_a_log(base) ? 3U : 2U))
    return {path};
  return {base, 2 + std::stoi(std::string(number))};
}

int compare_versions(std::string_view a, std::string_view b) {
  return ::strverscmp(std::string(a).c_str(), std::string(b).c_str());
}

}  // namespace

std::string_view unrotated_name(std::string_view path) { return rotation_of(path).base; }

bool written_before(std::string_view a, std::string_view b) {
  constexpr std::size_t kDayDigits = 8;
  const Rotation first = rotation_of(a);
  const Rotation second = rotation_of(b);
  if (first.base != second.base) return compare_versions(first.base, second.base) < 0;
  if (first.age != second.age) return first.age > second.age;
  const int by_day = first.date.compare(0, kDayDigits, second.date, 0, kDayDigits);
  if (by_day != 0) return by_day < 0;
  // Within a day the digits are a time, or a count that is not padded.
  if (first.date.size() != second.date.size()) return first.date.size() < second.date.size();
  return first.date != second.date ? first.date < second.date : a < b;
}

}  // namespace nanwatch
