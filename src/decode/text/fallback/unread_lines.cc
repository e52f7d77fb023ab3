#include "decode/text/fallback/unread_lines.h"

#include <algorithm>
#include <cmath>

#include "decode/text/numbers.h"
#include "util/text.h"

namespace nanwatch {

void note_unread(ParserState& state, const LineShapes& shapes, std::int64_t line,
                 std::string_view text) {
  Match match;
  if (state.last_record_line == 0 || !shapes.training_line ||
      !shapes.training_line->find(text, 0, match))
    return;
  UnreadLines& unread = state.fallback.unread;
  if (state.last_record_line > unread.last_line) unread.in_a_row = 0;
  const bool nonfinite = !std::isfinite(value_of(match[Group::kValue]).value_or(0));
  if (!unread.nonfinite && (nonfinite || unread.in_a_row == 0)) {
    unread.example = {shortened(text, 200), line};
    unread.nonfinite = nonfinite;
  }
  ++unread.count;
  ++unread.in_a_row;
  unread.last_line = line;
}

void forget_unread(ParserState& state, std::int64_t line) {
  UnreadLines& unread = state.fallback.unread;
  if (unread.count == 0 || line > unread.last_line) return;
  --unread.count;
  unread.in_a_row = std::max<std::int64_t>(unread.in_a_row - 1, 0);
  if (line == unread.example.line) unread.nonfinite = false;
}

UnreadRecords unread_records(const ParserState& state) {
  const UnreadLines& unread = state.fallback.unread;
  return {.count = unread.count,
          .after_last_record = state.last_record_line > unread.last_line ? 0 : unread.in_a_row,
          .nonfinite = unread.nonfinite,
          .line = unread.example.line,
          .text = unread.example.text};
}

}  // namespace nanwatch
