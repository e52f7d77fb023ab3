#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/position.h"
#include "model/time.h"
#include "store/sqlite.h"

namespace nanwatch {

// Which records to read. An empty attempt or rank means every one.
struct SeriesSelection {
  std::string run;
  std::optional<std::int64_t> attempt;
  std::optional<std::int64_t> rank;
};

struct StoredMetric {
  std::string name;
  std::string phase;  // "train" or "validation"
  std::string role;
};

struct StoredValue {
  std::size_t metric = 0;  // An index into SeriesReader::catalogue().
  double value = 0;
};

// One row of `records`. It lasts as long as the call that receives it.
struct StoredRow {
  std::int64_t attempt = 0;
  std::optional<Rank> rank;
  Position position;
  std::optional<LogTime> time;
  std::int64_t line = 0;
  bool training = true;
  std::span<const StoredValue> values;  // Of the wanted metrics only; often empty.
};

// Reads what the view `series` shows, by key range and several times faster. It sees the records
// that were stored when it was made, and holds no lock between batches of rows.
class SeriesReader {
 public:
  enum class Times { kSkip, kRead };

  // Throws when the file is not a database of ours. A run that it lacks has no records.
  // `between_batches` may block, or throw to end a scan.
  SeriesReader(const std::string& database, const SeriesSelection& selection,
               std::function<void()> between_batches = {});

  [[nodiscard]] bool empty() const { return segments_.empty(); }
  // Retention has dropped records of this run.
  [[nodiscard]] bool pruned() const { return pruned_; }

  // The metrics of every run in the database, each name once per phase.
  [[nodiscard]] const std::vector<StoredMetric>& catalogue() const { return catalogue_; }

  // Visits every selected row: by attempt, then by rank, then in the order it was logged.
  void scan(const std::vector<std::size_t>& wanted, Times times,
            const std::function<void(const StoredRow&)>& visit);

  // The metrics that the selected records hold. Scans, unless that has been done.
  [[nodiscard]] std::vector<std::size_t> metrics();

  // The loss that a verdict cites, or failing that the first metric. Empty if there is none. For
  // the phase "validation", the likeliest loss among all that are held, which takes a scan.
  [[nodiscard]] std::string main_metric(std::string_view phase = {});

 private:
  struct Segment {
    std::int64_t attempt = 0;
    std::optional<Rank> rank;
    Position repeats_until;  // Rows up to here are in another segment too.
    Position first;
    std::int64_t first_key = 0;
    std::int64_t last_key = 0;
  };
  struct Slot {
    int column = 0;
    std::size_t metric = 0;
  };
  struct Layout {
    std::vector<Slot> slots;
    bool training = false;
    bool seen = false;
  };
  class RowScan;

  void load_segments(const SeriesSelection& selection);
  void load_layouts();
  [[nodiscard]] std::string training_loss();

  sqlite::Connection database_;
  std::function<void()> between_batches_;
  bool pruned_ = false;
  bool scanned_ = false;
  std::vector<Segment> segments_;
  std::vector<StoredMetric> catalogue_;
  std::unordered_map<std::int64_t, Layout> layouts_;
};

// The names of the stored runs, sorted.
[[nodiscard]] std::vector<std::string> stored_run_names(const std::string& database);

// The number of the run's last stored attempt; 0 when it has none.
[[nodiscard]] std::int64_t last_stored_attempt(const std::string& database, const std::string& run);

}  // namespace nanwatch
