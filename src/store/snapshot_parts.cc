#include "store/snapshot_parts.h"

#include <map>
#include <set>

#include "util/error.h"
#include "util/hash.h"
#include "util/saved.h"

namespace nanwatch {
namespace {

constexpr std::size_t kLargestWhole = 16384;
constexpr std::size_t kShortestPart = 1024;
constexpr std::size_t kLongestPart = 16384;
constexpr int kBoundaryBits = 11;  // A boundary every 2 KiB, on average.
// A snapshot starts as a CBOR array, never with this.
constexpr char kListOfParts = 'P';

// A rolling hash of the last 64 bytes picks the end, so bytes that only move keep their boundaries.
std::size_t first_part_length(std::string_view bytes) {
  const std::size_t most = std::min(bytes.size(), kLongestPart);
  std::uint64_t hash = 0;
  for (std::size_t at = kShortestPart; at < most; ++at) {
    hash = (hash << 1) + mixed_in(1, static_cast<unsigned char>(bytes[at]));
    if (at >= kShortestPart + 64 && hash >> (64 - kBoundaryBits) == 0) return at;
  }
  return most;
}

}  // namespace

SnapshotWriter::SnapshotWriter(sqlite::Connection& database)
    : known_(database.prepare("SELECT hash FROM snapshot_parts WHERE run_id = ? AND log = ?")),
      add_(database.prepare("INSERT INTO snapshot_parts VALUES (?, ?, ?, ?)")),
      drop_(database.prepare(
          "DELETE FROM snapshot_parts WHERE run_id = ? AND log = ? AND hash = ?")) {}

std::string SnapshotWriter::write(std::int64_t run, std::uint32_t log, std::string_view snapshot) {
  std::vector<std::int64_t> order;
  std::map<std::int64_t, std::string_view> parts;
  for (std::string_view rest = snapshot; snapshot.size() > kLargestWhole && !rest.empty();) {
    const std::string_view part = rest.substr(0, first_part_length(rest));
    parts.emplace(order.emplace_back(static_cast<std::int64_t>(stable_hash(part))), part);
    rest.remove_prefix(part.size());
  }
  std::vector<std::int64_t> unused;
  for (known_.with(run, log); known_.next();) {
    if (parts.erase(known_.integer(0)) == 0) unused.push_back(known_.integer(0));
  }
  for (const std::int64_t hash : unused) drop_.run(run, log, hash);
  for (const auto& [hash, part] : parts) add_.run(run, log, hash, sqlite::Blob{part});
  return order.empty() ? std::string(snapshot) : kListOfParts + saved::encode(order);
}

std::string whole_snapshot(sqlite::Connection& database, std::int64_t run, std::int64_t log,
                           std::string_view kept) {
  if (!kept.starts_with(kListOfParts)) return std::string(kept);
  auto query = database.prepare(
      "SELECT bytes FROM snapshot_parts WHERE run_id = ? AND log = ? AND hash = ?");
  std::string snapshot;
  for (const std::int64_t hash : saved::decode<std::vector<std::int64_t>>(kept.substr(1))) {
    if (!query.with(run, log, hash).next()) throw Error("a part of its saved state is missing");
    snapshot += query.bytes(0);
  }
  return snapshot;
}

}  // namespace nanwatch
