#pragma once

#include <string_view>
#include <vector>

#include "detect/attempts/grouping.h"

namespace nanwatch {

// Gives each segment that has no records of the run's source to its launch. Those that belong to
// none, such as last month's errors or a crash at start-up, become launches of their own.
[[nodiscard]] std::vector<AttemptLogs> attach_to_launches(
    GroupedLaunches grouped, const std::vector<PlacedSegment>& segments, std::string_view source);

// The same for launches that were rebuilt from metric files, whose clock and steps need not be the
// console's: the console's launches are paired with them from the latest back.
[[nodiscard]] std::vector<AttemptLogs> attach_in_order(GroupedLaunches grouped,
                                                       std::vector<PlacedSegment> segments,
                                                       std::string_view source);

}  // namespace nanwatch
