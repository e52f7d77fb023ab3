#include "store/database.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "store/schema.h"
#include "tail/discovery.h"

namespace nanwatch {
namespace {

constexpr std::int64_t kRowsPrunedAtOnce = 200000;

// A byte that SQLite never locks. An open-file lock needs no file of its own that a killed daemon
// could leave behind, and NFS passes it to the server.
void lock_against_writers(const Fd& fd, const std::string& path) {
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0x50000000, .l_len = 1};
  if (::fcntl(fd.get(), F_OFD_SETLK, &lock) == 0) return;
  if (errno == EAGAIN || errno == EACCES) {
    throw Error("another nanwatch is writing to {}\n  fix: stop it, or give this one another --db",
                path);
  }
  throw Error("cannot lock {}: {}\n  fix: put the database on a file system with locks", path,
              errno_text());
}

}  // namespace

Database::Session::Session(const std::string& path)
    : connection(path, sqlite::Connection::Mode::kWrite) {}

Database::Database(std::string path, FileSystem& files)
    : path_(std::move(path)),
      on_network_(files.is_network(folder_of(path_))),
      lock_(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (!lock_) {
    throw Error("cannot write the database {}: {}\n  fix: name a writable file with --db", path_,
                errno_text());
  }
  lock_against_writers(lock_, path_);
  (void)connection();
}

// A database in WAL mode can be read only with its -wal and -shm files, which SQLite removes on
// closing and a colleague may not create.
Database::~Database() {
  copier_.reset();
  if (on_network_ || ::access(path_.c_str(), W_OK) != 0) return;
  try {
    if (!session_) session_ = std::make_unique<Session>(path_);
    session_->connection.execute("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE");
  } catch (const std::exception&) {
    // A reader is attached, or the disk is full.
    if (session_) session_->connection.keep_wal_files();
  }
}

void Database::begin_many_rows() {
  if (on_network_) return;
  waits_for_disk_ = !stored_runs(connection()).empty();
  connection().execute(synchronous_pragma());
  copier_.emplace(path_, synchronous_pragma());
}

void Database::end_many_rows() {
  copier_.reset();
  if (waits_for_disk_) return;
  // The WAL is left empty unless somebody is reading it. SQLite has no locks on that file.
  connection().execute("PRAGMA wal_checkpoint(TRUNCATE)");
  const Fd wal(::open((connection().path() + "-wal").c_str(), O_RDONLY | O_CLOEXEC));
  if ((wal && ::fdatasync(wal.get()) != 0) || ::fdatasync(lock_.get()) != 0)
    throw Error("{}: {}", path_, errno_text());
  waits_for_disk_ = true;
  connection().execute(synchronous_pragma());
}

std::string Database::synchronous_pragma() const {
  return waits_for_disk_ ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = OFF";
}

// WAL needs memory shared between all its users, which hosts do not have.
void Database::choose_journal(Session& session) const {
  session.connection.execute(on_network_ ? "PRAGMA journal_mode = DELETE"
                                         : "PRAGMA journal_mode = WAL");
  session.journal_chosen = true;
}

sqlite::Connection& Database::connection() {
  if (session_) return session_->connection;
  auto session = std::make_unique<Session>(path_);
  sqlite::Connection& database = session->connection;
  prepare_schema(database, path_);
  database.execute(synchronous_pragma() +
                   "; PRAGMA cache_size = -8000; "
                   "PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 33554432");
  try {
    choose_journal(*session);
  } catch (const Error&) {
    // Somebody's long query may delay storage, but must not keep a daemon from starting.
    if (!database.was_busy()) throw;
  }
  session->rows.emplace(database);
  session->snapshots.emplace(database);
  session->put_log = database.prepare("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?)");
  session_ = std::move(session);
  return database;
}

void Database::transaction(const std::function<void()>& work) {
  try {
    sqlite::Connection& database = connection();
    if (!session_->journal_chosen) choose_journal(*session_);
    database.execute("BEGIN IMMEDIATE");
    session_->touched_runs.clear();
    session_->active_runs.clear();
    work();
    connection().execute("COMMIT");
  } catch (const Error&) {
    session_.reset();  // Closing rolls back.
    throw;
  }
}

void Database::write(const StoredRun& run, const Snapshot& state, const Rows& rows) {
  const std::int64_t id = id_of(run);
  session_->rows->write(id, state.number, rows);
  if (!rows.rows.empty() && session_->active_runs.insert(id).second) {
    connection()
        .prepare("UPDATE runs SET updated = ?, pruned = 0 WHERE id = ?")
        .run(wall_now().time_since_epoch().count(), id);
  }
  const std::string kept = session_->snapshots->write(id, state.number, state.bytes);
  session_->put_log->run(id, state.number, state.path, sqlite::Blob{kept});
}

void Database::place(const StoredRun& run, const Placements& placements) {
  auto query = connection().prepare("SELECT id FROM runs WHERE name = ?");
  if (query.with(run.name).next()) session_->rows->place(query.integer(0), placements);
}

void Database::put(const std::string& key, const std::optional<std::string>& value) {
  if (value) {
    connection().prepare("INSERT OR REPLACE INTO ledger VALUES (?, ?)").run(key, *value);
  } else {
    connection().prepare("DELETE FROM ledger WHERE key = ?").run(key);
  }
}

bool Database::prune(WallTime cutoff) {
  sqlite::Connection& database = connection();
  auto runs = database.prepare("SELECT id FROM runs WHERE updated < ? AND NOT pruned");
  if (!runs.with(cutoff.time_since_epoch().count()).next()) return false;
  const std::int64_t run = runs.integer(0);
  runs.reset();
  database
      .prepare(fmt::format(
          "DELETE FROM records WHERE key IN (SELECT key FROM segments s CROSS JOIN records "
          "ON key >= s.id << {0} AND key < (s.id + 1) << {0} WHERE run_id = ? LIMIT ?)",
          kSequenceBits))
      .run(run, kRowsPrunedAtOnce);
  if (std::stoll(database.ask("SELECT changes()")) < kRowsPrunedAtOnce) {
    database.prepare("UPDATE runs SET pruned = 1 WHERE id = ?").run(run);
  }
  database.execute("PRAGMA incremental_vacuum");
  return true;
}

std::int64_t Database::id_of(const StoredRun& run) {
  const auto [known, added] = session_->touched_runs.try_emplace(run.name);
  if (!added) return known->second;
  auto upsert = connection().prepare(
      "INSERT INTO runs (name, paths, updated) VALUES (?1, ?2, ?3) "
      "ON CONFLICT (name) DO UPDATE SET paths = ?2 RETURNING id");
  upsert
      .with(run.name, fmt::to_string(fmt::join(run.paths, "\n")),
            wall_now().time_since_epoch().count())
      .next();
  return known->second = upsert.integer(0);
}

}  // namespace nanwatch
