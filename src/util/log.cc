#include "util/log.h"

#include "util/console.h"
#include "util/text.h"

namespace nanwatch::log {

std::string line(Level level, std::string_view text) {
  const std::string_view label = level == Level::kWarning ? "warning: "
                                 : level == Level::kError ? "error: "
                                                          : "";
  return fmt::format("nanwatch: {}{}\n", label, printable(text));
}

void write(Level level, std::string_view text) { print_to_stderr(line(level, text)); }

}  // namespace nanwatch::log
