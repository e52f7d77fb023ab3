#pragma once

#include <string_view>

// The names that logs get when they are rotated: a number, as in x.log.1, or a date after the
// extension, as in x.log-20260301 and x.log.2026-03-01_12. Either may be compressed.
namespace nanwatch {

// The path without its rotation and compression suffixes: "a/x.log" for "a/x.log.2.zst". A date
// before the extension, as in x.2026-03-01.log, is part of the name.
[[nodiscard]] std::string_view unrotated_name(std::string_view path);

// Orders logs as they were probably written: numbers by value, and x.log.2, x.log.1, x.log.
[[nodiscard]] bool written_before(std::string_view a, std::string_view b);

}  // namespace nanwatch
