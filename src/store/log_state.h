#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "decode/text/parser_state.h"
#include "detect/incidents.h"
#include "detect/segment.h"
#include "tail/cursor.h"

namespace nanwatch {

// All that is needed to go on reading a log as if the daemon had never stopped.
struct LogState {
  std::uint32_t number = 0;
  bool closed = false;  // Nothing more will be read: it was a pipe, or its path was rewritten.
  bool rewritten = false;
  Cursor cursor;
  ParserState parser;
  LogSummary summary;
};

// A snapshot is CBOR: the version, then each struct as an array of its fields. A later release may
// append fields, which older snapshots leave at their defaults; any other change needs a new
// version and a migration. Decoding throws for damaged or newer data.
[[nodiscard]] std::string encode_snapshot(const LogState& state);
[[nodiscard]] LogState decode_snapshot(std::string_view bytes);

// The same as JSON text, for the key-value store.
[[nodiscard]] std::string encode_incidents(const IncidentLog& incidents);
[[nodiscard]] IncidentLog decode_incidents(std::string_view text);

}  // namespace nanwatch
