#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "detect/summary/segment.h"

namespace nanwatch {

// Folds one worker's records and events into a segment, and shows them to the rules. Give them in
// their log's order. Each call returns whether a verdict could change by more than its counts.
class SegmentWriter {
 public:
  SegmentWriter(Segment& segment, const Rules& rules) : segment_(segment), rules_(rules) {}

  // A training record, or a summary that stands in for them. `hash` is hash_of_values(record).
  bool add_training_record(const Record& record, std::uint64_t hash);
  // A validation record, or a summary of steps that were judged one by one.
  bool add_side_record(const Record& record);
  // Any but a start. `after` is the record before it.
  bool add_event(const Event& event, const Position& after, const std::optional<WallTime>& seen);

 private:
  bool add_sign(const Event& event, const Position& after, std::optional<WallTime> seen);
  [[nodiscard]] Sample::Before before_record() const;
  void warn_of_demoted(const Sample& sample);
  void place(const Record& record, Episode& episode) const;
  void add_to_levels(const Sample& sample, const Symptoms& symptoms);
  void take_warnings(const Entry& entry, const Position& after);
  void bear_out_by_validation();
  // Counts one more occurrence, and keeps what `make` gives unless it merely repeats the last.
  bool tally(EventTally key, const Position& after, const std::function<Occurrence()>& make);

  Segment& segment_;
  const Rules& rules_;
  std::vector<Warning> warnings_;
  bool changed_ = false;
};

}  // namespace nanwatch
