#pragma once

#include <cstdint>
#include <optional>

#include "decode/text/entry.h"
#include "detect/segment.h"

namespace nanwatch {

inline constexpr std::size_t kMaxSegments = 65536;  // In one log.

// Takes each record that is to be stored.
class RowSink {
 public:
  virtual ~RowSink() = default;
  // Returns how many rows, from `row` on, the record takes.
  virtual std::uint32_t add(std::uint32_t segment, std::uint32_t row, const Record& record) = 0;
};

// When a daemon read some lines. It serves only to tell stalls, and a live job from an old log.
struct ReadTime {
  std::optional<WallTime> now;
  // The lines after this one were written while the daemon was watching. The parser holds some
  // back, so when an entry is delivered does not tell.
  std::int64_t last_old_line = INT64_MAX;
};

// Sorts one log's records and messages into segments. It is a view over `summary`, to be made for
// a read and dropped after it.
class Tracker : public EntrySink {
 public:
  // `rows` may be null.
  Tracker(const ParsersAndRules& parsers_and_rules, LogSummary& summary, ReadTime time,
          RowSink* rows);

  void on_record(const Record& record) override;
  void on_message(const Message& message) override;

 private:
  using LaneEntry = std::map<Lane, std::uint32_t>::iterator;

  LaneEntry lane_of(const Entry& entry, const std::string& format);
  LaneEntry adopt(const Lane& lane, const Worker& worker);
  Segment& open(LaneEntry lane, const Entry& entry);
  Segment& cut(LaneEntry lane, const Entry& entry);
  Segment& current(LaneEntry lane, const Entry& entry);
  void on_start(LaneEntry lane, const Message& message);
  void on_save(Segment& segment, const Message& message, const Position& after);
  void keep_pace(Segment& segment, const Record& record);
  [[nodiscard]] const Rules& rules_of(const Format* format);

  const ParsersAndRules& parsers_and_rules_;
  LogSummary& summary_;
  std::optional<WallTime> now_;
  std::int64_t last_old_line_;
  RowSink* rows_;
  std::optional<LaneEntry> last_lane_;
  const Format* last_format_ = nullptr;
  const Rules* last_rules_ = nullptr;
};

}  // namespace nanwatch
