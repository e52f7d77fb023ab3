#pragma once

#include "decode/text/message.h"
#include "decode/text/parser_state.h"

// Who printed a line. A local rank or a node's number is never passed off as a global rank.
namespace nanwatch {

inline constexpr std::size_t kMaxStreams = 131072;  // In one file; further ones share a stream.

// The reference lasts as long as `state`.
[[nodiscard]] ProcessOutput& stream_of(ParserState& state, const LinePrefix& prefix);

// Also learns from `prefix`, so call it only for lines that were recognised.
[[nodiscard]] Worker worker_of(ParserState& state, ProcessOutput& stream, const LinePrefix& prefix);

// Applies a message of the kinds identity, node and setting.
void learn_identity(ParserState& state, ProcessOutput& stream, const MessageRule& rule,
                    const Match& match, const LinePrefix& prefix);

}  // namespace nanwatch
