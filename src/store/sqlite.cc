#include "store/sqlite.h"

#include <sqlite3.h>

#include <filesystem>

#include "util/error.h"

namespace nanwatch::sqlite {
namespace {

constexpr int kBusyMilliseconds = 2000;

[[noreturn]] void fail(sqlite3* connection) {
  throw Error("{}: {}", sqlite3_db_filename(connection, "main"), sqlite3_errmsg(connection));
}

// https://www.sqlite.org/uri.html
std::string immutable_uri(std::string_view path) {
  std::string uri = "file://";
  for (const unsigned char byte : path) uri += byte == '/' ? "/" : fmt::format("%{:02X}", byte);
  return uri + "?immutable=1";
}

}  // namespace

void Statement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

bool Statement::next() {
  const int result = sqlite3_step(handle());
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail(sqlite3_db_handle(handle()));
  return result == SQLITE_ROW;
}

void Statement::reset() { sqlite3_reset(handle()); }

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle(), column) == SQLITE_NULL;
}

std::int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle(), column); }

double Statement::real(int column) const { return sqlite3_column_double(handle(), column); }

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle(), column))};
}

void Statement::bind(int index, std::int64_t value) { sqlite3_bind_int64(handle(), index, value); }

void Statement::bind(int index, double value) { sqlite3_bind_double(handle(), index, value); }

void Statement::bind(int index, std::string_view text) {
  sqlite3_bind_text64(handle(), index, text.empty() ? "" : text.data(), text.size(),
                      SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Statement::bind(int index, Blob blob) {
  sqlite3_bind_blob64(handle(), index, blob.bytes.data(), blob.bytes.size(), SQLITE_TRANSIENT);
}

void Statement::bind(int index, std::nullopt_t) { sqlite3_bind_null(handle(), index); }

void Connection::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }

Connection::Connection(const std::string& path, Mode mode) {
  // A reader opens for writing where it may, because only then can it roll back the journal of
  // a killed writer and clean up the WAL files that it creates. query_only keeps it a reader.
  int flags = SQLITE_OPEN_READWRITE | (mode == Mode::kWrite ? SQLITE_OPEN_CREATE : 0);
  // An absolute path is never taken for ":memory:" or a URI.
  std::string name = std::filesystem::absolute(path);
  if (mode == Mode::kReadUnlocked) {
    flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI;
    name = immutable_uri(name);
  }
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (result != SQLITE_OK) throw Error("cannot open {}: {}", path, sqlite3_errstr(result));
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
  if (mode == Mode::kRead) execute("PRAGMA query_only = ON");
}

void Connection::execute(const std::string& sql) {
  if (sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle());
}

Statement Connection::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) !=
      SQLITE_OK) {
    fail(handle());
  }
  return Statement(statement);
}

std::string Connection::ask(std::string_view sql) {
  Statement statement = prepare(sql);
  return statement.next() ? std::string(statement.bytes(0)) : "";
}

std::int64_t Connection::last_id() const { return sqlite3_last_insert_rowid(handle()); }

void Connection::try_to_sync() {
  sqlite3_file* file = nullptr;
  if (sqlite3_file_control(handle(), "main", SQLITE_FCNTL_FILE_POINTER,
                           static_cast<void*>(&file)) == SQLITE_OK)
    file->pMethods->xSync(file, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY);
}

void Connection::keep_wal_files() {
  int keep = 1;
  sqlite3_file_control(handle(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
}

bool Connection::was_busy() const { return sqlite3_errcode(handle()) == SQLITE_BUSY; }

std::string Connection::path() const { return sqlite3_db_filename(handle(), "main"); }

void Connection::read_start(std::span<unsigned char> bytes) {
  sqlite3_file* file = nullptr;
  int result =
      sqlite3_file_control(handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (result == SQLITE_OK)
    result = file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()), 0);
  if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) {
    throw Error("cannot read {}: {}", sqlite3_db_filename(handle(), "main"),
                sqlite3_errstr(result));
  }
}

}  // namespace nanwatch::sqlite
