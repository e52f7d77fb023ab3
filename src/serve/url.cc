#include "serve/url.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "util/error.h"

namespace nanwatch::http {
namespace {

std::string decoded(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
        throw Error("a % in the URL is not followed by two hex digits: write %25");
      }
      at += 2;
    }
    result += static_cast<char>(byte);
  }
  return result;
}

}  // namespace

Target Target::parse(std::string_view text) {
  Target target;
  const std::size_t mark = std::min(text.find('?'), text.size());
  for (const auto part : std::views::split(text.substr(0, mark), '/')) {
    if (!part.empty()) target.path.push_back(decoded({part.begin(), part.end()}));
  }
  for (const auto part : std::views::split(text.substr(std::min(mark + 1, text.size())), '&')) {
    std::string pair(part.begin(), part.end());
    if (pair.empty()) continue;
    std::ranges::replace(pair, '+', ' ');
    const std::size_t equals = pair.find('=');
    target.query[decoded(pair.substr(0, equals))] =
        equals == std::string::npos ? "" : decoded(pair.substr(equals + 1));
  }
  return target;
}

}  // namespace nanwatch::http
