#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"

namespace nanwatch {

// Throws unless it is one plain address, which can then go into a header or a command as it is.
void check_email_address(const std::string& address, std::string_view origin);

// A message without its From and To, in lines that end in CRLF. Mail about one `thread` is shown
// together. Any bytes may be given: they cannot start a header or a line of their own.
[[nodiscard]] std::string email_message(std::string_view subject,
                                        const std::vector<std::string>& lines,
                                        std::string_view thread, WallTime time);

}  // namespace nanwatch
