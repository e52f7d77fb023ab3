#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "util/duration.h"

namespace nanwatch {

// This machine's clock.
using WallTime = std::chrono::sys_time<Duration>;

// The clock face that a log line shows. Logs rarely give a zone, so it cannot be compared with a
// WallTime. A time printed without a year is put in the 1970s.
using LogTime = std::chrono::local_time<Duration>;

[[nodiscard]] WallTime wall_now();
[[nodiscard]] bool has_year(LogTime time);

// Reads year-first dates with any punctuation ("2031-04-02 09:15:08,123", "31/04/02 09:15:08"),
// dates without a year ("04/02 09:15:08", "0402 09:15:08.1") and C's "Tue Mar  3 09:15:07 2026".
// A zone is ignored.
[[nodiscard]] std::optional<LogTime> parse_log_time(std::string_view text);

// ISO 8601: "2025-01-18T18:23:08.504", or "--01-18T18:23:08.504" when the log gave no year.
[[nodiscard]] std::string time_text(LogTime time);

// RFC 3339 in UTC: "2025-01-18T18:23:08.504Z".
[[nodiscard]] std::string time_text(WallTime time);

}  // namespace nanwatch
