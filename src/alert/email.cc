#include "alert/email.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>

#include "util/error.h"
#include "util/text.h"

namespace nanwatch {
namespace {

// Quoted-printable, which keeps every line short and ASCII.
std::string encoded_line(std::string_view line) {
  constexpr std::size_t kWidth = 72;
  std::string text;
  std::size_t line_start = 0;
  for (const char c : printable(trimmed(line))) {
    if (text.size() - line_start >= kWidth) line_start = (text += "=\r\n").size();
    const auto byte = static_cast<unsigned char>(c);
    text += byte > '~' || c == '=' ? fmt::format("={:02X}", byte) : std::string(1, c);
  }
  return text + "\r\n";
}

}  // namespace

void check_email_address(const std::string& address, std::string_view origin) {
  const bool plain = std::ranges::all_of(address, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("@.-_+='%").find(static_cast<char>(c)) != std::string_view::npos;
  });
  if (plain && std::ranges::count(address, '@') == 1 && address.front() != '@' &&
      address.front() != '-' && address.back() != '@') {
    return;
  }
  throw Error("{}: '{}' is not an address\n  fix: write it as name@example.org, one at a time",
              origin, printable(address));
}

std::string email_message(std::string_view subject, const std::vector<std::string>& lines,
                          std::string_view thread, WallTime time) {
  std::string title = printable(shortened(subject, 200));
  std::ranges::replace_if(title, [](unsigned char c) { return c > '~'; }, '?');
  // "=?" would begin an encoded word.
  for (std::size_t at = 0; (at = title.find("=?", at)) != std::string::npos;) title[at + 1] = ' ';
  std::string message = fmt::format(
      "Date: {:%a, %d %b %Y %H:%M:%S} +0000\r\nSubject: [nanwatch] {}\r\n"
      "References: <{}@nanwatch.invalid>\r\nAuto-Submitted: auto-generated\r\n"
      "MIME-Version: 1.0\r\nContent-Type: text/plain; charset=utf-8\r\n"
      "Content-Transfer-Encoding: quoted-printable\r\n\r\n",
      fmt::gmtime(std::chrono::system_clock::to_time_t(time)), title, thread);
  for (const std::string& line : lines) message += encoded_line(line);
  return message;
}

}  // namespace nanwatch
