#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "detect/baseline.h"
#include "detect/footprint.h"
#include "detect/rules.h"

// The summaries that verdicts are folded from. They are plain data, saved with the offsets, and
// their size follows workers and incidents, never the number of lines.
namespace nanwatch {

// A line of the segment's log.
struct Mark {
  std::int64_t line = 0;
  Position position;
  std::optional<LogTime> time;
  std::string metric;
  std::optional<double> value;
};

struct Streak {
  std::int64_t records = 0;
  std::int64_t steps = 0;
};

// Consecutive records that each show a sign of trouble.
struct Stretch {
  enum class Track : std::uint8_t {
    kBad,  // Any sign but the next two, which a finite loss can show for long before a NaN.
    kFrozen,
    kExploded,
    kRecovered,  // The first stretch that mattered and ended.
  };

  Track track = Track::kBad;
  Mark first;
  RuleId first_sign = RuleId::kNanOnset;
  std::string text;
  std::string values;
  bool step_from_bar = false;
  bool in_running_mean = false;  // Only a running mean showed it.
  bool mean_is_finite = false;   // A decaying mean hid it.
  std::optional<double> estimated_step;

  std::int64_t outlined_before = 0;  // How many losses the outline held when it began.
  std::optional<Mark> good_before;   // Empty when the segment starts with the stretch.
  Position last;
  Streak length;
  std::array<Streak, kSigns> streaks;  // Of each sign, up to the last record.
  std::uint32_t fired = 0;             // A bit for each rule that has reached its threshold.
};

// What a message, or a rule that only warns, said on one line.
struct Remark {
  Mark mark;
  Position after;                 // The record before it.
  std::int64_t good_records = 0;  // The segment's, before it.
  std::string text;
  std::string summary;
  std::string tensor;
  std::string path;
  std::optional<Rank> named_rank;
  std::string named_host;
};

// All the remarks of one name in a segment.
struct Note {
  std::string name;
  std::string format;  // Empty when it holds beside any trainer.
  MessageKind kind = MessageKind::kWarning;
  bool tentative = false;
  bool follows =
      false;  // It is a detail under another message, such as a report of the root cause.
  std::int64_t count = 0;
  Remark first;
  Remark latest;  // The first of those that followed the same record as the last one.
};

// The gaps between a segment's records, for telling a stall.
struct Pace {
  std::optional<WallTime> last_progress;  // When a daemon read it.
  std::optional<WallTime> last_fresh;     // The same, for a record or non-finite message seen live.
  double usual_gap_ms = 0;
  double longest_gap_ms = 0;
  bool busy = false;  // Starting, validating or saving, so silence is expected.
};

// One worker's lines in one log, from a start line or a counter going back to the next.
struct Segment {
  std::string format;  // Empty until a record tells.
  std::optional<Rank> rank;
  bool rank_is_presumed = false;
  std::string label;
  std::string host;
  std::optional<Rank> world;

  bool launched = false;  // It begins with a start line, or its log with a truncation.
  std::vector<std::uint64_t> start_lines;
  bool shared = false;  // Several processes print here, so steps repeat and arrive out of order.
  std::uint32_t generation = 0;
  std::int64_t first_line = 0;
  std::int64_t closed_at_line = 0;    // 0 while it is open.
  std::optional<LogTime> first_time;  // Of the start line or first record, else of a message.

  std::int64_t records = 0;  // Training steps. `footprint` also counts summaries that stand in.
  std::int64_t good_records = 0;
  std::int64_t nonfinite_records = 0;
  std::uint32_t rows = 0;  // Stored.
  Footprint footprint;
  Mark first;
  Mark last;  // The furthest record.
  std::optional<Mark> last_good;

  std::optional<double> loss;  // These four are the latest.
  std::optional<double> learning_rate;
  std::optional<double> grad_norm;
  std::optional<double> loss_scale;
  std::optional<double> decaying_mean;
  std::optional<double> first_loss;
  std::optional<double> lowest_loss;
  std::optional<double> highest_loss;
  Baseline losses;
  Baseline grad_norms;
  Outline outline;
  std::int64_t skip_messages = 0;  // Since the last record.
  std::map<std::string, std::int64_t> warning_streaks;

  std::vector<Stretch> stretches;  // At most one for each track.
  std::vector<Note> notes;
  std::vector<SaveLine> saves;
  std::optional<std::int64_t> log_interval;
  std::string working_directory;
  std::string checkpoint_folder;
  Pace pace;

  [[nodiscard]] bool has_records() const { return footprint.count > 0; }
  [[nodiscard]] const Stretch* stretch(Stretch::Track track) const {
    const auto found = std::ranges::find(stretches, track, &Stretch::track);
    return found == stretches.end() ? nullptr : &*found;
  }
};

struct Lane {
  Rank rank = -1;
  std::string label;  // Only without a rank.
  std::string format;
  // NOLINTNEXTLINE(modernize-use-nullptr): the generated comparison is against literal 0.
  friend auto operator<=>(const Lane&, const Lane&) = default;
};

// Everything that is remembered about one log.
struct LogSummary {
  std::vector<Segment> segments;        // Only ever appended to: the index names a segment.
  std::map<Lane, std::uint32_t> lanes;  // Each worker's open segment.
  bool follows_truncation = false;
  std::uint32_t generation = 0;  // Grows when a launch that had records ends.
  std::string latest_format;
  Position latest;  // Of any worker's last record.
  std::int64_t over_limit = 0;

  std::int64_t news = 0;  // Grows when a verdict could change by more than its counts.
};

}  // namespace nanwatch
