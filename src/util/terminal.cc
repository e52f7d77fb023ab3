#include "util/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_terminal(int fd) { return isatty(fd) == 1 && environment("TERM") != "dumb"; }

}  // namespace

Palette Palette::for_stream(int fd) {
  Palette palette;
  palette.enabled_ = is_terminal(fd) && environment("NO_COLOR").empty();
  return palette;
}

std::string Palette::paint(std::string_view code, std::string_view text) const {
  return enabled_ ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

ProgressBar::ProgressBar(std::string label, std::string things)
    : label_(std::move(label)),
      things_(std::move(things)),
      terminal_(is_terminal(STDERR_FILENO)),
      next_draw_(std::chrono::steady_clock::now() + 300ms) {}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!terminal_ || now < next_draw_ || total == 0) return;
  next_draw_ = now + 100ms;
  drawn_ = true;
  constexpr std::size_t kWidth = 30;
  done = std::min(done, total);
  const std::string bar(kWidth * done / total, '#');
  const std::uint64_t unit = things_.empty() ? 1000000 : 1;
  const std::string text =
      fmt::format("\r{} [{:<{}}] {:3}%  {} of {} {}\x1b[K", label_, bar, kWidth, 100 * done / total,
                  done / unit, total / unit, things_.empty() ? "MB" : things_);
  std::fputs(text.c_str(), stderr);
}

}  // namespace nanwatch
