#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "store/log_state.h"
#include "store/snapshot_v1.h"
#include "store/snapshot_v2.h"

namespace nanwatch {
namespace {

constexpr int kSnapshotVersion = 3;
constexpr int kIncidentsVersion = 2;
constexpr int kFirstByName = 2;     // Version 1 had its fields by number,
constexpr char kOpenList = '\x9F';  // and did not start with this.
constexpr std::uint32_t kLongestTail = 4096;

template <typename T>
void write_versioned(saved::Writer& writer, int version, const T& value) {
  writer.begin_list();
  saved::write(writer, version);
  saved::write(writer, value);
  writer.end();
}

// Returns the version. One past `newest` is left unread.
template <typename T>
int read_by_name(std::string_view bytes, int newest, T& value) {
  saved::Reader from(bytes);
  int version = 0;
  if (from.begin()) saved::read(from, version);
  if (version > newest) return version;
  if (version < kFirstByName) throw Error("it has no version");
  saved::read(from, value);
  if (from.more()) throw Error("it goes on after its end");
  from.expect_end();
  return version;
}

std::string by_name(const Json& tree, Json (*from_version_1)(const Json&)) {
  saved::Writer writer;
  writer.put_tree(tree.at(0) == 1 ? Json::array({kFirstByName, from_version_1(tree.at(1))}) : tree);
  return std::move(writer.bytes);
}

// `read` returns the version that it found.
void read_or_refuse(int newest, const std::function<int()>& read) {
  try {
    if (read() <= newest) return;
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
  write_versioned(writer, kSnapshotVersion, state);
  snapshot.bytes.end = std::move(writer.bytes);
  return snapshot;
}

LogState decode_snapshot(std::string_view bytes) {
  LogState state;
  read_or_refuse(kSnapshotVersion, [&] {
    const std::string converted =
        bytes.starts_with(kOpenList) ? "" : by_name(Json::from_cbor(bytes), v1::convert_log_state);
    const int version =
        read_by_name(converted.empty() ? bytes : converted, kSnapshotVersion, state);
    if (version == 2) v2::upgrade(state);
    return version;
  });
  const bool sound = state.cursor.tail_length <= state.cursor.offset &&
                     state.cursor.tail_length <= kLongestTail && is_sound(state.summary) &&
                     is_sound(state.of_validation.or_default());
  if (!sound) throw Error("its saved state is damaged");
  return state;
}

std::string encode_incidents(const IncidentLog& incidents) {
  saved::Writer writer;
  write_versioned(writer, kIncidentsVersion, incidents);
  return json_text(Json::from_cbor(writer.bytes));
}

IncidentLog decode_incidents(std::string_view text) {
  IncidentLog incidents;
  read_or_refuse(kIncidentsVersion, [&] {
    return read_by_name(by_name(Json::parse(text), v1::convert_incidents), kIncidentsVersion,
                        incidents);
  });
  return incidents;
}

}  // namespace nanwatch
