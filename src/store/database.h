#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "store/row_writer.h"
#include "store/snapshot_parts.h"
#include "store/stored_runs.h"
#include "store/wal_copier.h"
#include "tail/file_system.h"
#include "util/fd.h"

namespace nanwatch {

// The one writer of a database file. Use it from one thread at a time.
class Database {
 public:
  // Creates the file if need be. Throws, leaving the file as it was, when it is foreign, newer,
  // unwritable or has another writer. The lock dies with the process.
  Database(std::string path, FileSystem& files);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  // Leaves the file so that it can be read without write access.
  ~Database();

  // Call these around commits that follow each other without a pause. If the database holds no run
  // yet, they do not wait for the disk. A kill still loses nothing, but until the second has
  // returned, a crash of the machine can damage the file. It throws if the disk reports a failure.
  void begin_many_rows();
  void end_many_rows();

  // Commits all that `work` writes, or nothing. After a failure the next call connects afresh.
  void transaction(const std::function<void()>& work);

  // The rest is for use inside a transaction.
  void write(const StoredRun& run, const Snapshot& state, const Rows& rows);
  void place(const StoredRun& run, const Placements& placements);
  void put(const std::string& key, const std::optional<std::string>& value);
  // Drops the series of runs that have stored no record since `cutoff`, a bounded part at a time,
  // and keeps their verdicts and incidents. Returns whether more is left.
  bool prune(WallTime cutoff);

  [[nodiscard]] sqlite::Connection& connection();

 private:
  struct Session {
    explicit Session(const std::string& path);

    sqlite::Connection connection;
    bool journal_chosen = false;
    std::optional<RowWriter> rows;
    std::optional<SnapshotWriter> snapshots;
    std::optional<sqlite::Statement> put_log;
    std::map<std::string, std::int64_t> touched_runs;  // In this transaction.
    std::set<std::int64_t> active_runs;                // Those of them that got a record.
  };

  [[nodiscard]] std::string synchronous_pragma() const;
  void choose_journal(Session& session) const;
  [[nodiscard]] std::int64_t id_of(const StoredRun& run);

  std::string path_;
  bool on_network_;
  Fd lock_;  // Closed after the session, since closing any descriptor drops SQLite's own locks.
  std::unique_ptr<Session> session_;
  bool waits_for_disk_ = true;  // At each checkpoint of the WAL.
  std::optional<WalCopier> copier_;
};

}  // namespace nanwatch
