#pragma once

#include <cstdint>
#include <map>

#include "series/reader.h"

// A chart needs one ascending number, while a log's step may restart each epoch or be missing.
namespace nanwatch {

// A position with nothing missing. Without a step, records are counted within their epoch.
struct AxisPosition {
  double epoch = 0;
  std::int64_t step = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const AxisPosition&, const AxisPosition&) = default;
};

// Lays the epochs of one attempt end to end.
class SeriesAxis {
 public:
  enum class Kind {
    kStep,        // x is the step that the log prints.
    kTotalSteps,  // The step restarts, and x counts on through the epochs.
    kRecord       // The log prints no step.
  };
  struct LocatedRow {
    AxisPosition place;
    Position position;  // The row's own, or for validation the training position it follows.
  };

  // Takes each row in the order of SeriesReader::scan.
  LocatedRow locate(const StoredRow& row);

  // Call once, after the last row and before x().
  Kind finish();
  [[nodiscard]] double x(const AxisPosition& place) const;

 private:
  struct Epoch {
    std::int64_t first_step = 0;
    std::int64_t last_step = 0;
    double offset = 0;
  };
  struct EpochRanges {
    void add(const AxisPosition& place);

    std::map<double, Epoch> epochs;
    std::pair<const double, Epoch>* current = nullptr;
  };

  EpochRanges training_;
  EpochRanges validation_;  // Stands in when there is no training record.
  bool has_steps_ = false;

  // The worker whose rows are arriving.
  std::optional<Rank> rank_;
  std::optional<LocatedRow> last_;
  bool has_trained_ = false;
};

}  // namespace nanwatch
