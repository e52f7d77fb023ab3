#pragma once

#include <cstdint>
#include <string>

#include "store/sqlite.h"

// The database's layout; docs/database.md describes it.
namespace nanwatch {

inline constexpr int kSchemaVersion = 2;

// Value columns v0, v1, ... in a row of `records`. A record with more takes several rows.
inline constexpr int kSlots = 24;

// A row's key is its segment's id in the high bits and its sequence number in the low ones, so one
// rank's rows lie together, in log order.
inline constexpr int kSequenceBits = 32;

// Opens an existing database for queries. Throws when it is missing, is not nanwatch's, or is
// from a newer version.
[[nodiscard]] sqlite::Connection open_for_reading(const std::string& path);

// Upgrades an older database, and creates the tables in an empty file, or in one where that was cut
// short. Throws, touching nothing, unless any other is a database that this version can use. It
// must be the connection's first use.
void prepare_schema(sqlite::Connection& database, const std::string& path);

}  // namespace nanwatch
