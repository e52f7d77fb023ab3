#pragma once

#include <string_view>

#include "decode/text/parser_state.h"
#include "record/decoder.h"

// Keeps count of the lines that look like training records and were not read, so that a verdict
// never rests in silence on the part of a log that happened to be understood.
namespace nanwatch {

// Counts `text` if `shapes` says that it looks like one. Lines before the first record are
// settings.
void note_unread(ParserState& state, const LineShapes& shapes, std::int64_t line,
                 std::string_view text);

// The line has been read after all.
void forget_unread(ParserState& state, std::int64_t line);

[[nodiscard]] UnreadRecords unread_records(const ParserState& state);

}  // namespace nanwatch
