#pragma once

#include <map>
#include <memory>
#include <vector>

#include "detect/verdict/judge.h"
#include "store/record_inserter.h"
#include "store/rows.h"
#include "store/sqlite.h"

namespace nanwatch {

// Never null. With 100,000 ranks they are costly to copy and compare, so keep one while they hold.
using Placements = std::shared_ptr<const std::vector<Placement>>;

[[nodiscard]] inline Placements no_placements() {
  static const Placements kNone = std::make_shared<std::vector<Placement>>();
  return kNone;
}

// Writes records, and the segments and slots that give them meaning. It remembers ids, so drop it
// when a transaction is rolled back.
class RowWriter {
 public:
  explicit RowWriter(sqlite::Connection& database);

  // A row that is already there is replaced, so reading a log twice stores it once.
  void write(std::int64_t run, std::uint32_t log, const Rows& rows);
  // Segments that `placements` leaves out are hidden from the series.
  void place(std::int64_t run, const Placements& placements);

 private:
  struct Stored {
    std::int64_t id = 0;
    Placement placement;
  };

  [[nodiscard]] std::map<SegmentId, Stored>& segments_of(std::int64_t run);
  [[nodiscard]] std::int64_t segment_id(std::int64_t run, SegmentId id);
  [[nodiscard]] const std::vector<std::int64_t>& layout_ids(const Layout& layout);

  sqlite::Connection& database_;
  std::map<std::int64_t, std::map<SegmentId, Stored>> segments_;
  std::map<std::string, std::int64_t> stored_layouts_;          // By the text of their slots.
  std::map<const Layout*, std::vector<std::int64_t>> layouts_;  // One for each row of a record.
  std::map<std::int64_t, std::weak_ptr<const std::vector<Placement>>> placed_;  // Last, by run.
  RecordInserter inserter_;
  std::vector<TableRow> table_rows_;
  sqlite::Statement add_segment_;
};

}  // namespace nanwatch
