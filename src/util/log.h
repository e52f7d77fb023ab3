#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

// Diagnostics, one line each on stderr. Safe from any thread; the text is made printable.
// A BackgroundConsole (util/console.h) keeps them from ever waiting.
namespace nanwatch::log {

enum class Level { kInfo, kWarning, kError };

// The line that write() prints.
[[nodiscard]] std::string line(Level level, std::string_view text);

void write(Level level, std::string_view text);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kError, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace nanwatch::log
