#include <algorithm>
#include <nlohmann/json.hpp>

#include "store/log_state.h"
#include "store/snapshot_v1.h"

namespace nanwatch {
namespace {

constexpr int kSnapshotVersion = 2;
constexpr char kOpenList = '\x9F';  // Version 1 starts with a list of a known length instead.
constexpr std::uint32_t kLongestTail = 4096;

template <typename T>
void write_versioned(saved::Writer& writer, const T& value) {
  writer.begin_list();
  saved::write(writer, kSnapshotVersion);
  saved::write(writer, value);
  writer.end();
}

// Empty for a version other than today's.
template <typename T>
std::optional<T> read_current(std::string_view bytes) {
  saved::Reader from(bytes);
  int version = 0;
  if (from.begin()) saved::read(from, version);
  if (version != kSnapshotVersion) return std::nullopt;
  T value;
  saved::read(from, value);
  if (from.more()) throw Error("it goes on after its end");
  from.expect_end();
  return value;
}

// The bytes that today's version would have written for the same state.
std::string as_current(const Json& tree, Json (*from_version_1)(const Json&)) {
  saved::Writer writer;
  writer.put_tree(tree.at(0) == 1 ? Json::array({kSnapshotVersion, from_version_1(tree.at(1))})
                                  : tree);
  return std::move(writer.bytes);
}

template <typename Read>
auto read_versioned(Read read) {
  try {
    if (auto value = read()) return *std::move(value);
  } catch (const std::exception& problem) {
    throw Error("its saved state is damaged: {}", problem.what());
  }
  throw Error("its saved state is from a newer nanwatch");
}

bool is_sound(const LogSummary& summary) {
  return std::ranges::all_of(
      summary.open, [&](const auto& slot) { return slot.second < summary.segments.size(); });
}

}  // namespace

Snapshot encode_snapshot(const LogState& state, std::size_t likely_bytes) {
  Snapshot snapshot{state.number, state.cursor.path};
  saved::Writer writer;
  writer.take_piece = [&](std::string_view piece) { snapshot.bytes.add_piece(piece); };
  // Growing would take up to three times the room.
  writer.bytes.reserve(likely_bytes + likely_bytes / 8);
  write_versioned(writer, state);
  snapshot.bytes.end = std::move(writer.bytes);
  return snapshot;
}

LogState decode_snapshot(std::string_view bytes) {
  auto state = read_versioned([&] {
    if (bytes.starts_with(kOpenList)) return read_current<LogState>(bytes);
    return read_current<LogState>(as_current(Json::from_cbor(bytes), v1::convert_log_state));
  });
  const bool sound = state.cursor.tail_length <= state.cursor.offset &&
                     state.cursor.tail_length <= kLongestTail && is_sound(state.summary) &&
                     is_sound(state.of_validation.or_default());
  if (!sound) throw Error("its saved state is damaged");
  return state;
}

std::string encode_incidents(const IncidentLog& incidents) {
  saved::Writer writer;
  write_versioned(writer, incidents);
  return json_text(Json::from_cbor(writer.bytes));
}

IncidentLog decode_incidents(std::string_view text) {
  return read_versioned([&] {
    return read_current<IncidentLog>(as_current(Json::parse(text), v1::convert_incidents));
  });
}

}  // namespace nanwatch
