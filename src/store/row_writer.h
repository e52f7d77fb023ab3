#pragma once

#include <map>
#include <span>

#include "detect/verdict/judge.h"
#include "store/rows.h"
#include "store/sqlite.h"

namespace nanwatch {

// Writes records, and the segments and slots that give them meaning. It remembers ids, so drop it
// when a transaction is rolled back.
class RowWriter {
 public:
  explicit RowWriter(sqlite::Connection& database);

  // A row that is already there is replaced, so reading a log twice stores it once.
  void write(std::int64_t run, std::uint32_t log, const Rows& rows);
  // Segments that `placements` leaves out are hidden from the series.
  void place(std::int64_t run, std::span<const Placement> placements);

 private:
  struct Stored {
    std::int64_t id = 0;
    Placement placement;
  };

  // A record, or as much of one as fits a row of the table.
  struct TableRow {
    std::int64_t key = 0;
    std::int64_t layout = 0;
    const Rows::Row* row = nullptr;
    std::span<const double> values;
  };

  void insert(std::span<const TableRow> rows);
  [[nodiscard]] std::map<SegmentId, Stored>& segments_of(std::int64_t run);
  [[nodiscard]] std::int64_t segment_id(std::int64_t run, SegmentId id);
  [[nodiscard]] const std::vector<std::int64_t>& layout_ids(const Layout& layout);
  [[nodiscard]] sqlite::Statement& insertion(std::size_t rows, std::size_t values);

  sqlite::Connection& database_;
  std::map<std::int64_t, std::map<SegmentId, Stored>> segments_;
  std::map<std::string, std::int64_t> stored_layouts_;          // By the text of their slots.
  std::map<const Layout*, std::vector<std::int64_t>> layouts_;  // One for each row of a record.
  std::map<std::pair<std::size_t, std::size_t>, sqlite::Statement> insertions_;
  sqlite::Statement add_segment_;
};

}  // namespace nanwatch
