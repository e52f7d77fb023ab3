#include "store/snapshot_parts.h"

#include <unordered_map>

#include "util/error.h"
#include "util/hash.h"
#include "util/saved.h"

namespace nanwatch {
namespace {

constexpr std::size_t kShortestPart = 1024;
constexpr std::size_t kLongestPart = 16384;  // A snapshot of up to this is kept whole.
constexpr int kBoundaryBits = 11;            // A boundary every 2 KiB, on average.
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

std::string SnapshotWriter::write(std::int64_t run, std::uint32_t log,
                                  const SnapshotBytes& snapshot) {
  std::unordered_map<std::int64_t, bool> in_use;  // By the hash of each stored part.
  for (known_.with(run, log); known_.next();) in_use[known_.integer(0)] = false;
  std::vector<std::int64_t> order;
  std::string uncut;
  const auto cut_down_to = [&](std::size_t left) {
    std::string_view rest = uncut;
    while (rest.size() > left) {
      const std::string_view part = rest.substr(0, first_part_length(rest));
      const std::int64_t hash = order.emplace_back(static_cast<std::int64_t>(stable_hash(part)));
      if (in_use.insert_or_assign(hash, true).second) add_.run(run, log, hash, sqlite::Blob{part});
      rest.remove_prefix(part.size());
    }
    uncut.erase(0, uncut.size() - rest.size());
  };
  snapshot.for_each_piece([&](std::string_view piece) {
    uncut += piece;
    cut_down_to(kLongestPart);
  });
  if (!order.empty()) cut_down_to(0);
  for (const auto& [hash, used] : in_use) {
    if (!used) drop_.run(run, log, hash);
  }
  return order.empty() ? uncut : kListOfParts + saved::encode(order);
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
