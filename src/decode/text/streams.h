#pragma once

#include "decode/text/message.h"
#include "decode/text/parser_state.h"
#include "util/short_text.h"

// Who printed a line. A local rank or a node's number is never passed off as a global rank.
namespace nanwatch {

inline constexpr std::size_t kMaxStreams = 131072;  // In one file; further ones share a stream.

// These two are for stream_of().
[[nodiscard]] inline std::size_t stream_number(const LinePrefix& prefix) {
  constexpr Rank kRanksOnANode = 8;
  const Rank task = prefix.task.value_or(0);
  return prefix.local ? task * kRanksOnANode + *prefix.local : task;
}
[[nodiscard]] ProcessOutput& look_up_stream(ParserState& state, const LinePrefix& prefix);

// The reference lasts as long as `state`.
[[nodiscard, gnu::always_inline]] inline ProcessOutput& stream_of(ParserState& state,
                                                                  const LinePrefix& prefix) {
  auto* found = state.streams_found.find(stream_number(prefix));
  const bool fits = found != nullptr && found->first.task == prefix.task.value_or(-1) &&
                    found->first.local == prefix.local.value_or(-1) &&
                    same_text(found->first.worker, prefix.worker) &&
                    (prefix.task || same_text(found->first.host, prefix.host));
  return fits ? found->second : look_up_stream(state, prefix);
}

// Also learns from `prefix`, so call it only for lines that were recognised.
void find_worker(ParserState& state, ProcessOutput& stream, const LinePrefix& prefix,
                 Worker& worker);

// Applies a message of the kinds identity, node and setting.
void learn_identity(ParserState& state, ProcessOutput& stream, const MessageRule& rule,
                    const Match& match, const LinePrefix& prefix);

}  // namespace nanwatch
