#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "detect/summary/segment.h"
#include "detect/verdict/incidents.h"
#include "store/snapshot_bytes.h"
#include "tail/cursor.h"
#include "util/saved.h"

namespace nanwatch {

// All that is needed to go on reading a log as if the daemon had never stopped.
struct LogState {
  std::uint32_t number = 0;
  bool closed = false;  // Nothing more will be read: it was a pipe, or its path was rewritten.
  bool rewritten = false;
  Cursor cursor;
  std::optional<WallTime> modified;
  std::string decoder;  // The name of its DecoderKind; empty until it has bytes.
  saved::Any decoder_state;
  LogSummary summary;
  Boxed<LogSummary> of_validation;  // See ValidationStandIn.
};
BOOST_DESCRIBE_STRUCT(LogState, (),
                      (number, closed, rewritten, cursor, modified, decoder, decoder_state, summary,
                       of_validation))

// A log's state on its way to the database.
struct Snapshot {
  std::uint32_t number = 0;
  std::string path;
  SnapshotBytes bytes;  // CBOR: a version, then the state by name, as util/saved.h writes it.
};

// Decoding takes every released version, and throws for damaged or newer data.
[[nodiscard]] Snapshot encode_snapshot(const LogState& state, std::size_t likely_bytes = 0);
[[nodiscard]] LogState decode_snapshot(std::string_view bytes);

// The same as JSON text, for the key-value store.
[[nodiscard]] std::string encode_incidents(const IncidentLog& incidents);
[[nodiscard]] IncidentLog decode_incidents(std::string_view text);

}  // namespace nanwatch
