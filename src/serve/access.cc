#include "serve/access.h"

#include <strings.h>

#include <algorithm>

#include "util/error.h"
#include "util/files.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kLongestTokenFile = 4096;

// The time taken does not depend on where the two first differ.
bool same_secret(std::string_view given, std::string_view secret) {
  std::size_t difference = given.size() ^ secret.size();
  for (std::size_t at = 0; at < given.size(); ++at) {
    difference |= static_cast<unsigned char>(given[at] ^ secret[at % secret.size()]);
  }
  return difference == 0;
}

// A web site can point its own name at 127.0.0.1 and read a local server through the browser. Such
// a name has a dot and is not an address, unlike "localhost" or a node's short name.
bool is_outside_name(std::string_view host) {
  if (host.starts_with('[')) return false;
  host = host.substr(0, host.find(':'));
  return host.find('.') != std::string_view::npos && !host.ends_with(".localhost") &&
         host.find_first_not_of("0123456789.") != std::string_view::npos;
}

}  // namespace

std::optional<http::Response> Access::refusal(const http::Request& request) const {
  if (token.empty()) {
    if (!loopback || !is_outside_name(request.host)) return std::nullopt;
    return http::error_response(
        403, "ask for localhost, or start nanwatch with --token-file to use another host name");
  }
  constexpr std::string_view kScheme = "Bearer ";
  const std::string& given = request.authorization;
  if (::strncasecmp(given.c_str(), "Bearer ", kScheme.size()) == 0 &&
      same_secret(trimmed(std::string_view(given).substr(kScheme.size())), token)) {
    return std::nullopt;
  }
  return http::error_response(401, "send the daemon's token as \"Authorization: Bearer TOKEN\"");
}

std::string read_token(const std::string& path) {
  std::string token = read_small_file(path, kLongestTokenFile);
  if (token.starts_with("\xEF\xBB\xBF")) token.erase(0, 3);
  token.erase(token.find_last_not_of(" \t\r\n") + 1);
  token.erase(0, token.find_first_not_of(" \t\r\n"));
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c > ' ' && c < 0x7F; })) {
    throw Error(
        "{0} must hold the token alone, as one word of ASCII\n  fix: openssl rand -hex 16 > {0}",
        path);
  }
  return token;
}

}  // namespace nanwatch
