#include "util/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "util/text.h"

namespace nanwatch::log {

void write(Level level, std::string_view text) {
  // Never destroyed: a worker stuck in a read may still log while the process exits.
  static auto* const logger = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("nanwatch: %v");
    return made;
  }();
  const std::string_view label = level == Level::kWarning ? "warning: "
                                 : level == Level::kError ? "error: "
                                                          : "";
  logger->info("{}{}", label, printable(text));
}

}  // namespace nanwatch::log
