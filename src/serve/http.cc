#include "serve/http.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "util/error.h"
#include "util/json.h"

namespace nanwatch::http {

Response error_response(int status, std::string_view message) {
  return {status, "application/json", json_text({{"error", message}}) + '\n'};
}

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const std::string_view port = text.substr(colon + 1);  // All of it, when there is no colon.
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  Address address{host.empty() ? "127.0.0.1" : std::string(host)};
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (error != std::errc() || end != port.end() || host.find('/') != std::string_view::npos) {
    throw Error("cannot listen on \"{}\": it is not HOST:PORT with a port up to 65535", text);
  }
  return address;
}

std::string Address::text() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace nanwatch::http
