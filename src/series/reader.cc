#include "series/reader.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <exception>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "store/log_state.h"
#include "store/schema.h"
#include "store/snapshot_parts.h"

namespace nanwatch {
namespace {

// Without WAL a reader shuts the writer out, so a scan lets go of its lock after this many rows.
constexpr std::int64_t kBatchRows = 16384;

Position position_at(const sqlite::Statement& row, int column) {
  Position position;
  if (!row.is_null(column)) position.epoch = row.real(column);
  if (!row.is_null(column + 1)) position.step = row.integer(column + 1);
  return position;
}

// A missing part comes first, as in the view `series`, whose rows these must equal.
bool is_repeated(const Position& row, const Position& repeats_until) {
  return repeats_until.known() && sort_key(row) <= sort_key(repeats_until);
}

bool present(sqlite3_value* value) { return sqlite3_value_type(value) != SQLITE_NULL; }

}  // namespace

// Receives rows as the arguments of an aggregate function, which spares SQLite leaving and
// re-entering its virtual machine for each.
class SeriesReader::RowScan {
 public:
  RowScan(SeriesReader& reader, const std::vector<std::size_t>& wanted, Times times,
          const std::function<void(const StoredRow&)>& visit)
      : reader_(reader), times_(times), visit_(visit) {
    const std::set<std::size_t> metrics(wanted.begin(), wanted.end());
    std::map<int, int> argument_of_column;
    for (auto& [id, layout] : reader.layouts_) {
      Plan& plan = plans_[id] = {.layout = &layout};
      for (const Slot& slot : layout.slots) {
        if (!metrics.contains(slot.metric)) continue;
        const int next =
            kTime + (times == Times::kRead) + static_cast<int>(argument_of_column.size());
        const auto [entry, added] = argument_of_column.try_emplace(slot.column, next);
        if (added) columns_ += fmt::format(", v{}", slot.column);
        plan.arguments.push_back({entry->second, slot.metric});
      }
    }
  }

  void run() {
    sqlite3_create_function(reader_.database_.handle(), "visit", -1, SQLITE_UTF8, this, nullptr,
                            &RowScan::step, [](sqlite3_context*) {});
    sqlite::Statement batch = reader_.database_.prepare(fmt::format(
        "SELECT visit(layout, epoch, step, line{}{}) FROM records WHERE key BETWEEN ? AND ?",
        times_ == Times::kRead ? ", time" : "", columns_));
    for (const Segment& segment : reader_.segments_) {
      row_.attempt = segment.attempt;
      row_.rank = segment.rank;
      repeats_until_ = segment.repeats_until;
      for (std::int64_t key = segment.first_key; key <= segment.last_key; key += kBatchRows) {
        batch.run(key, std::min(key + kBatchRows - 1, segment.last_key));
        if (failure_) std::rethrow_exception(failure_);
        if (reader_.between_batches_) reader_.between_batches_();
      }
    }
  }

 private:
  enum Argument { kLayout, kEpoch, kStep, kLine, kTime };
  struct Plan {
    Layout* layout = nullptr;  // Null for a record without values.
    std::vector<Slot> arguments;
  };

  static void step(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
    RowScan& scan = *static_cast<RowScan*>(sqlite3_user_data(context));
    try {
      if (!scan.failure_) scan.take(arguments);
    } catch (...) {
      scan.failure_ = std::current_exception();  // It must not unwind through SQLite.
    }
  }

  void take(sqlite3_value** arguments) {
    Position& position = row_.position = {};
    if (present(arguments[kEpoch])) position.epoch = sqlite3_value_double(arguments[kEpoch]);
    if (present(arguments[kStep])) position.step = sqlite3_value_int64(arguments[kStep]);
    if (is_repeated(position, repeats_until_)) return;

    const std::int64_t layout = sqlite3_value_int64(arguments[kLayout]);
    if (plan_ == nullptr || layout != layout_) {
      layout_ = layout;
      plan_ = &plans_[layout];
      row_.training = plan_->layout == nullptr || plan_->layout->training;
      if (plan_->layout != nullptr) plan_->layout->seen = true;
    }
    row_.line = sqlite3_value_int64(arguments[kLine]);
    row_.time.reset();
    if (times_ == Times::kRead && present(arguments[kTime])) {
      row_.time = LogTime(Duration(sqlite3_value_int64(arguments[kTime])));
    }
    values_.clear();
    for (const Slot& slot : plan_->arguments) {
      sqlite3_value* value = arguments[slot.column];
      const int type = sqlite3_value_type(value);
      if (type == SQLITE_NULL) continue;
      values_.push_back({slot.metric, type == SQLITE_TEXT ? std::numeric_limits<double>::quiet_NaN()
                                                          : sqlite3_value_double(value)});
    }
    row_.values = values_;
    visit_(row_);
  }

  SeriesReader& reader_;
  Times times_;
  const std::function<void(const StoredRow&)>& visit_;
  std::string columns_;
  std::unordered_map<std::int64_t, Plan> plans_;
  std::int64_t layout_ = 0;
  const Plan* plan_ = nullptr;
  Position repeats_until_;
  StoredRow row_;
  std::vector<StoredValue> values_;
  std::exception_ptr failure_;
};

SeriesReader::SeriesReader(const std::string& database, const SeriesSelection& selection,
                           std::function<void()> between_batches)
    : database_(open_for_reading(database)), between_batches_(std::move(between_batches)) {
  // A scan reads each page once. A small cache reuses its memory instead of faulting in more.
  database_.execute("PRAGMA cache_size = 32; BEGIN");
  load_segments(selection);
  load_layouts();
  database_.execute("COMMIT");
}

void SeriesReader::load_segments(const SeriesSelection& selection) {
  sqlite::Statement run = database_.prepare("SELECT id, pruned FROM runs WHERE name = ?");
  if (!run.with(selection.run).next()) return;
  pruned_ = run.integer(1) != 0;
  sqlite::Statement rows = database_.prepare(fmt::format(
      R"(SELECT s.attempt, s.rank, s.after_epoch, s.after_step, r.epoch, r.step, r.key,
                (SELECT max(key) FROM records WHERE key < (s.id + 1) << {0})
         FROM segments s
         JOIN records r ON r.key = (SELECT min(key) FROM records WHERE key >= s.id << {0})
         WHERE s.run_id = ?1 AND r.key >> {0} = s.id
           AND s.attempt = ifnull(?2, s.attempt) AND (?3 IS NULL OR s.rank = ?3))",
      kSequenceBits));
  rows.with(run.integer(0), selection.attempt, selection.rank);
  while (rows.next()) {
    Segment& segment = segments_.emplace_back(Segment{.attempt = rows.integer(0),
                                                      .repeats_until = position_at(rows, 2),
                                                      .first = position_at(rows, 4),
                                                      .first_key = rows.integer(6),
                                                      .last_key = rows.integer(7)});
    if (is_repeated(segment.first, segment.repeats_until)) segment.first = segment.repeats_until;
    if (!rows.is_null(1)) segment.rank = static_cast<Rank>(rows.integer(1));
  }
  // A rotated file may have been found after its successor, so ids do not give the order.
  std::ranges::sort(segments_, [](const Segment& a, const Segment& b) {
    return std::tuple(a.attempt, a.rank, sort_key(a.first), a.first_key) <
           std::tuple(b.attempt, b.rank, sort_key(b.first), b.first_key);
  });
}

void SeriesReader::load_layouts() {
  std::map<std::pair<std::string, std::string>, std::size_t> known;
  sqlite::Statement rows =
      database_.prepare("SELECT layout, slot, metric, phase, role FROM slots ORDER BY 1, 2");
  while (rows.next()) {
    StoredMetric metric{std::string(rows.bytes(2)), std::string(rows.bytes(3)),
                        std::string(rows.bytes(4))};
    Layout& layout = layouts_[rows.integer(0)];
    layout.training |= metric.phase == "train";
    const auto [entry, added] = known.try_emplace({metric.name, metric.phase}, catalogue_.size());
    if (added) catalogue_.push_back(std::move(metric));
    layout.slots.push_back({static_cast<int>(rows.integer(1)), entry->second});
  }
}

void SeriesReader::scan(const std::vector<std::size_t>& wanted, Times times,
                        const std::function<void(const StoredRow&)>& visit) {
  RowScan(*this, wanted, times, visit).run();
  scanned_ = true;
}

std::vector<std::size_t> SeriesReader::metrics() {
  if (!scanned_) scan({}, Times::kSkip, [](const StoredRow&) {});
  std::set<std::size_t> found;
  for (const auto& [id, layout] : layouts_) {
    if (!layout.seen) continue;
    for (const Slot& slot : layout.slots) found.insert(slot.metric);
  }
  return {found.begin(), found.end()};
}

std::string SeriesReader::main_metric(std::string_view phase) {
  if (empty()) return "";
  std::string trained = training_loss();
  if (phase != "validation") return trained;
  const StoredMetric* best = nullptr;
  const auto merit = [&](const StoredMetric& metric) {
    return std::pair(metric.name == trained, metric.role != "other");
  };
  for (const std::size_t index : metrics()) {
    const StoredMetric& metric = catalogue_[index];
    if (metric.phase == phase && (best == nullptr || merit(metric) > merit(*best))) best = &metric;
  }
  return best == nullptr ? trained : best->name;
}

std::string SeriesReader::training_loss() {
  const Segment& segment = *std::ranges::max_element(
      segments_, {}, [](const Segment& each) { return each.last_key - each.first_key; });
  // A record may have several losses, and only its log's summary knows which the parser prefers.
  sqlite::Statement log = database_.prepare(
      R"(SELECT snapshot, s.number, s.run_id, s.log FROM segments s
         JOIN logs ON logs.run_id = s.run_id AND logs.number = s.log WHERE s.id = ?)");
  if (log.with(segment.first_key >> kSequenceBits).next()) {
    const auto summaries =
        decode_snapshot(whole_snapshot(database_, log.integer(2), log.integer(3), log.bytes(0)))
            .summary.segments;
    // A last line without its newline is stored before its summary is.
    if (log.integer(1) < std::ssize(summaries)) {
      const auto& good = summaries[log.integer(1)].bounds.last_good;
      if (good && !good->metric.empty()) return good->metric;
    }
  }
  sqlite::Statement best = database_.prepare(
      R"(SELECT metric FROM (SELECT layout, min(key) AS first FROM records
                             WHERE key BETWEEN ?1 AND min(?1 + 1000, ?2) GROUP BY layout)
         JOIN slots USING (layout)
         ORDER BY role <> 'loss', role <> 'running_mean', phase <> 'train', first, slot)");
  return best.with(segment.first_key, segment.last_key).next() ? std::string(best.bytes(0)) : "";
}

std::vector<std::string> stored_run_names(const std::string& database) {
  sqlite::Connection connection = open_for_reading(database);
  sqlite::Statement rows = connection.prepare("SELECT name FROM runs ORDER BY name");
  std::vector<std::string> names;
  while (rows.next()) names.emplace_back(rows.bytes(0));
  return names;
}

std::int64_t last_stored_attempt(const std::string& database, const std::string& run) {
  sqlite::Connection connection = open_for_reading(database);
  sqlite::Statement last = connection.prepare(
      "SELECT max(attempt) FROM segments JOIN runs ON runs.id = run_id WHERE name = ?");
  last.with(run).next();
  return last.integer(0);
}

}  // namespace nanwatch
