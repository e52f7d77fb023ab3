#pragma once

#include <cstdint>
#include <optional>

#include "detect/summary/segment.h"
#include "record/decoder.h"

namespace nanwatch {

inline constexpr std::size_t kMaxSegments = 262144;  // In one log.

// Whether it has a record or a non-finite event.
[[nodiscard]] bool shows_training(const Segment& segment);

// Takes each record that is to be stored.
class RowSink {
 public:
  virtual ~RowSink() = default;
  // Returns how many rows, from `row` on, the record takes.
  virtual std::uint32_t add(std::uint32_t segment, std::uint32_t row, const Record& record) = 0;
};

// When a daemon read some records. It serves to tell stalls, and a live job from an old log.
struct ReadTime {
  std::optional<WallTime> now;
  // The lines after this one were written while the daemon was watching. A decoder holds some
  // back, so when an entry is delivered does not tell.
  std::int64_t last_old_line = INT64_MAX;
  WallTime watch_began{};
  WallTime unbroken_since{};  // The log has been looked at regularly since then.
  // The job was started right after the old lines, so what follows them is a launch of its own.
  bool job_began_here = false;
};

// Sorts one log's records and events into segments. It is a view over `summary`, to be made for a
// read and dropped after it.
class Summarizer final : public RecordSink {
 public:
  // `rows` may be null.
  Summarizer(const RuleBook& rule_book, LogSummary& summary, const ReadTime& time, RowSink* rows)
      : rule_book_(rule_book), summary_(summary), time_(time), rows_(rows) {}

  void on_record(const Record& record) override;
  void on_event(const Event& event) override;

 private:
  using OpenSegment = std::pair<const SegmentKey, std::uint32_t>*;

  OpenSegment find_open(const Entry& entry, const std::string& source);
  OpenSegment find_or_begin(const Entry& entry, SegmentKey key);
  OpenSegment adopt(const SegmentKey& key, const Worker& worker);
  Segment& begin(OpenSegment slot, const Entry& entry);
  Segment& cut(OpenSegment slot, const Entry& entry);
  Segment& current(OpenSegment slot, const Entry& entry);
  void on_start(OpenSegment slot, const Event& event);
  void keep_pace(Segment& segment, const Record& record) const;
  void note_if_live(Segment& segment, const Entry& entry) const;
  [[nodiscard]] const Rules& rules_of(const Source* source);

  const RuleBook& rule_book_;
  LogSummary& summary_;
  ReadTime time_;
  RowSink* rows_;
  const Source* last_source_ = nullptr;
  const Rules* last_rules_ = nullptr;
};

}  // namespace nanwatch
