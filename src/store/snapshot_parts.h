#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/snapshot_bytes.h"
#include "store/sqlite.h"

// The snapshot of a log with many ranks is large, and a new line changes little of it. So it is cut
// into parts where its content says, not at fixed offsets, and only new parts are written.
namespace nanwatch {

class SnapshotWriter {
 public:
  explicit SnapshotWriter(sqlite::Connection& database);

  // Returns what to keep in `logs.snapshot`: a small snapshot itself, or else a list of its parts.
  [[nodiscard]] std::string write(std::int64_t run, std::uint32_t log,
                                  const SnapshotBytes& snapshot);

 private:
  sqlite::Statement known_;
  sqlite::Statement add_;
  sqlite::Statement drop_;
};

// The snapshot that `kept`, a result of write(), stands for. Throws when a part is missing.
[[nodiscard]] std::string whole_snapshot(sqlite::Connection& database, std::int64_t run,
                                         std::int64_t log, std::string_view kept);

}  // namespace nanwatch
