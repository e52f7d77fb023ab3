#include "detect/summary/repeats.h"

#include <algorithm>
#include <cmath>

namespace nanwatch {
namespace {

constexpr std::size_t kRecentRecords = 128;

}  // namespace

bool Repeats::is_copy(const Record& record, std::uint64_t hash) {
  if (times > 0 && hash == last_hash) {
    // Without a step, the records of a dead run can all be alike. They are new once there are more
    // of them than there are printers.
    const bool distinctive =
        record.position.step || std::isnormal(record.value(record.layout->primary).value_or(0));
    if (distinctive) most_times = std::max(most_times, times + 1);
    if (++times <= most_times) return true;
    times = 1;
    return false;
  }
  // A step tells a relaunch that repeats its values from a late copy; without one, nothing does.
  if (most_times > 1 && !record.position.step) {
    if (std::ranges::count(recent, static_cast<std::uint32_t>(hash)) > 0) return true;
    if (recent.size() == kRecentRecords) recent.erase(recent.begin());
    recent.push_back(static_cast<std::uint32_t>(last_hash));
  }
  last_hash = hash;
  times = 1;
  return false;
}

}  // namespace nanwatch
