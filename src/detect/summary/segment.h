#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "detect/rules/attempt_rule.h"
#include "detect/summary/episodes.h"
#include "detect/summary/event_tally.h"
#include "detect/summary/fingerprint.h"
#include "detect/summary/loss_sparkline.h"
#include "detect/summary/repeats.h"
#include "record/probe_notes.h"
#include "util/boxed.h"
#include "util/found_lately.h"

// The summaries that verdicts are folded from. They are plain data, saved by name with the offsets,
// and their size follows workers and incidents, never the number of records.
namespace nanwatch {

// Whose a segment is.
struct WorkerIdentity {
  void add(const Worker& worker);

  std::optional<Rank> rank;
  bool rank_is_presumed = false;
  std::string label;
  std::string host;
  std::optional<Rank> world;
  bool shared = false;  // Several processes write here, so steps repeat and arrive out of order.
  std::optional<Rank> local_or_global;
};
BOOST_DESCRIBE_STRUCT(WorkerIdentity, (),
                      (rank, rank_is_presumed, label, host, world, shared, local_or_global))

// Where a segment begins and ends.
struct SegmentBounds {
  bool launched = false;            // It begins with a start event, or its log with a truncation.
  std::vector<std::string> starts;  // The names of its start events.
  std::uint32_t generation = 0;
  std::int64_t first_line = 0;
  std::int64_t closed_at_line = 0;    // 0 while it is open.
  std::optional<LogTime> first_time;  // Of the start event or first record, else of any event.
  LogPoint first;                     // These three are records. All but `last` have their loss.
  LogPoint last;                      // The furthest.
  std::optional<LogPoint> last_good;
  Position planned_end;                      // Where its records say that they will stop.
  std::optional<std::int64_t> epoch_length;  // The highest step after which the count restarted.
};
BOOST_DESCRIBE_STRUCT(SegmentBounds, (),
                      (launched, starts, generation, first_line, closed_at_line, first_time, first,
                       last, last_good, planned_end, epoch_length))

struct RecordCounts {
  // Steps. The fingerprint also counts summaries that stand in for them.
  std::int64_t training = 0;
  std::int64_t good = 0;
  std::int64_t nonfinite = 0;
  std::int64_t quiet = 0;  // In a row at the end, that were neither good nor bad.
  std::uint32_t rows = 0;  // Stored.
};
BOOST_DESCRIBE_STRUCT(RecordCounts, (), (training, good, nonfinite, quiet, rows))

// What the trainer has said of its own set-up.
struct TrainerSettings {
  std::optional<std::int64_t> log_interval;
  std::string working_directory;
  std::string checkpoint_folder;
};
BOOST_DESCRIBE_STRUCT(TrainerSettings, (), (log_interval, working_directory, checkpoint_folder))

// One worker's records and events in one log, from a start or a counter going back to the next.
struct Segment {
  [[nodiscard]] bool has_records() const { return fingerprint.count > 0; }
  [[nodiscard]] bool may_continue_another() const { return bounds.starts.empty(); }
  // Its steps, or its epochs where it logs no step.
  [[nodiscard]] std::int64_t training_records() const {
    return counts.training > 0 ? counts.training : fingerprint.count;
  }
  [[nodiscard]] bool has_nonfinite_event(std::string_view run_source) const;

  std::string source;  // Empty until a record tells.
  WorkerIdentity worker;
  SegmentBounds bounds;
  RecordCounts counts;
  Fingerprint fingerprint;
  Repeats repeats;
  Levels levels;
  LossSparkline sparkline;
  Episodes episodes;
  RuleStates rule_states;
  std::vector<EventTally> events;
  std::vector<SaveLine> saves;
  TrainerSettings settings;
  Pace pace;
  Boxed<ProbeNotes> probe;
};
BOOST_DESCRIBE_STRUCT(Segment, (),
                      (source, worker, bounds, counts, fingerprint, repeats, levels, sparkline,
                       episodes, rule_states, events, saves, settings, pace, probe))

struct SegmentKey {
  Rank rank = -1;
  std::string label;  // Only without a rank.
  std::string source;

  friend bool operator<(const SegmentKey& a, const SegmentKey& b) {
    if (a.rank != b.rank) return a.rank < b.rank;
    return std::tie(a.label, a.source) < std::tie(b.label, b.source);
  }
};
BOOST_DESCRIBE_STRUCT(SegmentKey, (), (rank, label, source))

// Everything that is remembered about one log.
struct LogSummary {
  std::vector<Segment> segments;             // Only ever appended to: the index names a segment.
  std::map<SegmentKey, std::uint32_t> open;  // Each worker's.
  bool follows_truncation = false;
  std::uint32_t generation = 0;  // Grows when a launch that had records ends.
  std::string latest_source;
  Position latest;  // Of any worker's last record.
  std::int64_t over_limit = 0;
  WorkLines work;

  std::int64_t revision = 0;  // Grows when a verdict could change by more than its counts.
  FoundLately<std::pair<const SegmentKey, std::uint32_t>> open_found;
};
BOOST_DESCRIBE_STRUCT(LogSummary, (),
                      (segments, open, follows_truncation, generation, latest_source, latest,
                       over_limit, work))

}  // namespace nanwatch
