#include <algorithm>
#include <nlohmann/json.hpp>

#include "store/log_state.h"
#include "store/snapshot_v1.h"

namespace nanwatch {
namespace {

constexpr int kSnapshotVersion = 2;
constexpr std::uint32_t kLongestTail = 4096;

template <typename T>
std::string versioned(const T& value, std::size_t likely_bytes = 0) {
  saved::Writer writer;
  // Growing would take up to three times the room.
  writer.bytes.reserve(likely_bytes + likely_bytes / 4);
  writer.begin_list();
  saved::write(writer, kSnapshotVersion);
  saved::write(writer, value);
  writer.end();
  return std::move(writer.bytes);
}

template <typename T, typename Parse>
T read_versioned(Parse parse, Json (*from_version_1)(const Json&)) {
  T value;
  try {
    const Json tree = parse();
    if (tree.at(0) == 1) {
      saved::read(from_version_1(tree.at(1)), value);
      return value;
    }
    if (tree.at(0) == kSnapshotVersion) {
      saved::read(tree.at(1), value);
      return value;
    }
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
  return {state.number, state.cursor.path, versioned(state, likely_bytes)};
}

LogState decode_snapshot(std::string_view bytes) {
  auto state =
      read_versioned<LogState>([&] { return Json::from_cbor(bytes); }, v1::convert_log_state);
  const bool sound = state.cursor.tail_length <= state.cursor.offset &&
                     state.cursor.tail_length <= kLongestTail && is_sound(state.summary) &&
                     is_sound(state.of_validation.or_default());
  if (!sound) throw Error("its saved state is damaged");
  return state;
}

std::string encode_incidents(const IncidentLog& incidents) {
  return json_text(Json::from_cbor(versioned(incidents)));
}

IncidentLog decode_incidents(std::string_view text) {
  return read_versioned<IncidentLog>([&] { return Json::parse(text); }, v1::convert_incidents);
}

}  // namespace nanwatch
