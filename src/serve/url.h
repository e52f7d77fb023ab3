#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch::http {

// A request's target, decoded.
struct Target {
  // Throws for a bad percent escape.
  [[nodiscard]] static Target parse(std::string_view text);

  std::vector<std::string> path;  // Without empty parts. A part may hold a "/".
  std::map<std::string, std::string> query;
};

}  // namespace nanwatch::http
