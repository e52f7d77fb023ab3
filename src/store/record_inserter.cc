#include "store/record_inserter.h"

#include <sqlite3.h>

#include <algorithm>
#include <cmath>

#include "util/error.h"

namespace nanwatch {
namespace {

enum Column : std::uint8_t { kKey, kLayout, kEpoch, kStep, kTime, kLine, kFirstValue };

std::string columns_with(std::size_t values) {
  std::string columns = "key, layout, epoch, step, time, line";
  for (std::size_t slot = 0; slot < values; ++slot) columns += fmt::format(", v{}", slot);
  return columns;
}

struct ShownRows : sqlite3_vtab {
  const std::span<const TableRow>* rows = nullptr;
};

struct ShownRow : sqlite3_vtab_cursor {
  std::span<const TableRow> rest;
};

// A column that is given nothing is NULL.
void give_column(const TableRow& shown, int column, sqlite3_context* result) {
  const Rows::Row& row = *shown.row;
  if (column >= kFirstValue) {
    const std::size_t slot = column - kFirstValue;
    if (slot >= shown.values.size()) return;
    // SQLite would store a NaN as NULL, which means that the line had no such value.
    if (std::isnan(shown.values[slot])) return sqlite3_result_text(result, "nan", -1, nullptr);
    return sqlite3_result_double(result, shown.values[slot]);
  }
  // Given no key, SQLite takes the one after the highest, and appends without a search.
  if (column == kKey && !shown.is_next_key) return sqlite3_result_int64(result, shown.key);
  if (column == kLayout) return sqlite3_result_int64(result, shown.layout);
  if (column == kEpoch && row.position.epoch)
    return sqlite3_result_double(result, *row.position.epoch);
  if (column == kStep && row.position.step) return sqlite3_result_int64(result, *row.position.step);
  if (column == kTime && row.time)
    return sqlite3_result_int64(result, row.time->time_since_epoch().count());
  if (column == kLine) return sqlite3_result_int64(result, row.line);
}

// https://www.sqlite.org/vtab.html#eponymous_only_virtual_tables
constexpr sqlite3_module kShownRows = {
    .xConnect =
        [](sqlite3* database, void* rows, int, const char* const*, sqlite3_vtab** table, char**) {
          const int result = sqlite3_declare_vtab(
              database, fmt::format("CREATE TABLE x ({})", columns_with(kSlots)).c_str());
          if (result == SQLITE_OK)
            *table = new ShownRows{{}, static_cast<const std::span<const TableRow>*>(rows)};
          return result;
        },
    .xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; },
    .xDisconnect =
        [](sqlite3_vtab* table) {
          delete static_cast<ShownRows*>(table);
          return SQLITE_OK;
        },
    .xOpen =
        [](sqlite3_vtab*, sqlite3_vtab_cursor** cursor) {
          *cursor = new ShownRow{};
          return SQLITE_OK;
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete static_cast<ShownRow*>(cursor);
          return SQLITE_OK;
        },
    .xFilter =
        [](sqlite3_vtab_cursor* cursor, int, const char*, int, sqlite3_value**) {
          static_cast<ShownRow*>(cursor)->rest = *static_cast<ShownRows*>(cursor->pVtab)->rows;
          return SQLITE_OK;
        },
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          auto& rest = static_cast<ShownRow*>(cursor)->rest;
          rest = rest.subspan(1);
          return SQLITE_OK;
        },
    .xEof =
        [](sqlite3_vtab_cursor* cursor) {
          return static_cast<int>(static_cast<ShownRow*>(cursor)->rest.empty());
        },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
          give_column(static_cast<ShownRow*>(cursor)->rest.front(), column, result);
          return SQLITE_OK;
        },
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
          *id = static_cast<ShownRow*>(cursor)->rest.front().key;
          return SQLITE_OK;
        }};

}  // namespace

RecordInserter::RecordInserter(sqlite::Connection& database)
    : database_(database),
      highest_key_(std::stoll(database.ask("SELECT ifnull(max(key), 0) FROM records"))) {
  const int result = sqlite3_create_module(database.handle(), "shown_rows", &kShownRows, &shown_);
  if (result != SQLITE_OK) throw Error("{}: {}", database.path(), sqlite3_errstr(result));
}

void RecordInserter::insert(std::span<TableRow> rows) {
  if (rows.empty()) return;
  std::size_t most_values = 0;
  bool ends_table = false;  // The row before does.
  for (TableRow& row : rows) {
    most_values = std::max(most_values, row.values.size());
    row.is_next_key = ends_table && row.key == highest_key_ + 1;
    ends_table = row.key >= highest_key_;
    if (ends_table) highest_key_ = row.key;
  }
  sqlite::Statement& statement = insertion(most_values);
  shown_ = rows;
  statement.run();
  shown_ = {};
}

sqlite::Statement& RecordInserter::insertion(std::size_t values) {
  if (const auto known = insertions_.find(values); known != insertions_.end()) return known->second;
  const std::string sql = fmt::format(
      "INSERT OR REPLACE INTO records ({0}) SELECT {0} FROM shown_rows", columns_with(values));
  return insertions_.emplace(values, database_.prepare(sql)).first->second;
}

}  // namespace nanwatch
