#pragma once

#include "resume/history.h"

namespace nanwatch {

inline Position at(std::int64_t step) { return {.step = step}; }

inline RunHistory::Attempt died(Position safe, Position onset, std::vector<SaveLine> saves = {}) {
  return {true, safe, onset, onset, std::move(saves)};
}

inline RunHistory::Attempt ran(Position first, Position last) {
  return {.safe = last, .furthest = last, .first = first};
}

}  // namespace nanwatch
