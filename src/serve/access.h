#pragma once

#include <optional>
#include <string>

#include "serve/http.h"

namespace nanwatch {

// Who may read the daemon's data.
struct Access {
  std::string token;  // Empty: none is asked for.
  bool loopback = false;
  bool quotes_to_all = false;

  // For a request that was not refused.
  [[nodiscard]] bool may_see_quotes(const http::Request& request) const {
    return quotes_to_all || !token.empty() || !request.from_other_user;
  }
  // The refusal to send, or nothing when the request may go on.
  [[nodiscard]] std::optional<http::Response> refusal(const http::Request& request) const;
};

// The one word in a token file. Throws, without ever quoting the file.
[[nodiscard]] std::string read_token(const std::string& path);

}  // namespace nanwatch
