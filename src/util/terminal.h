#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace nanwatch {

// Colours text for one stream, or leaves it alone.
class Palette {
 public:
  Palette() = default;  // No colour.
  // Colour only when `fd` is a terminal, NO_COLOR is unset or empty, and TERM is not "dumb".
  [[nodiscard]] static Palette for_stream(int fd);

  [[nodiscard]] std::string bad(std::string_view text) const { return paint("1;31", text); }
  [[nodiscard]] std::string warning(std::string_view text) const { return paint("1;33", text); }
  [[nodiscard]] std::string good(std::string_view text) const { return paint("1;32", text); }
  [[nodiscard]] std::string strong(std::string_view text) const { return paint("1", text); }
  [[nodiscard]] std::string faint(std::string_view text) const { return paint("2", text); }

 private:
  [[nodiscard]] std::string paint(std::string_view code, std::string_view text) const;

  bool enabled_ = false;
};

// A bar of bytes done, on stderr. It appears only on a terminal and once the work has lasted long
// enough to wonder about, and erases itself. Call it from one thread at a time.
class ProgressBar {
 public:
  // With `things`, it counts those instead of bytes.
  explicit ProgressBar(std::string label, std::string things = "");
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void update(std::uint64_t done, std::uint64_t total);

 private:
  std::string label_;
  std::string things_;
  bool terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace nanwatch
