#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace nanwatch {

// The project's one way to fail. The message is for the operator: it names the file or flag, the
// problem and, where there is one, the fix. Uncaught, it ends a command with status 2.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

[[nodiscard]] inline std::string errno_text(int code = errno) {
  return std::generic_category().message(code);
}

}  // namespace nanwatch
