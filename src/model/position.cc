#include "model/position.h"

#include <fmt/core.h>

namespace nanwatch {

std::string position_text(const Position& position, std::string_view step_word) {
  if (position.epoch && position.step) {
    return fmt::format("epoch {}, {} {}", *position.epoch, step_word, *position.step);
  }
  if (position.epoch) return fmt::format("epoch {}", *position.epoch);
  if (position.step) return fmt::format("{} {}", step_word, *position.step);
  return fmt::format("no {} given", step_word);
}

}  // namespace nanwatch
