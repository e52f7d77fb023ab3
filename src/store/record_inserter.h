#pragma once

#include <map>
#include <span>

#include "store/rows.h"
#include "store/sqlite.h"

namespace nanwatch {

// A record, or as much of one as fits a row of the table `records`.
struct TableRow {
  std::int64_t key = 0;
  std::int64_t layout = 0;
  const Rows::Row* row = nullptr;
  std::span<const double> values;
  bool is_next_key = false;  // For RecordInserter to set.
};

// Inserts rows by showing them to SQLite as a virtual table, which takes it a quarter less time
// than bound values do. There must be no other writer of `records` while it lasts.
class RecordInserter {
 public:
  explicit RecordInserter(sqlite::Connection& database);
  RecordInserter(const RecordInserter&) = delete;
  RecordInserter& operator=(const RecordInserter&) = delete;
  ~RecordInserter() = default;

  // A row that is already there is replaced.
  void insert(std::span<TableRow> rows);

 private:
  [[nodiscard]] sqlite::Statement& insertion(std::size_t values);

  sqlite::Connection& database_;
  std::span<const TableRow> shown_;
  std::int64_t highest_key_;  // Or more, after a deletion.
  std::map<std::size_t, sqlite::Statement> insertions_;
};

}  // namespace nanwatch
