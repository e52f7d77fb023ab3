#pragma once

#include <string>
#include <string_view>

namespace nanwatch {

// Throws unless the path is new, empty, a web page or "-". With the name forgotten,
// `report -o *.log` would replace the first log.
void check_report_path(const std::string& path);

// "-" is stdout. Throws.
void write_report(const std::string& path, std::string_view page);

}  // namespace nanwatch
