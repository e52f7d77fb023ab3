#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "detect/verdict/worker_evidence.h"

namespace nanwatch {

// One for each of an attempt's workers: its part in some trouble, or null.
using EpisodeByWorker = std::vector<const PlacedEpisode*>;

struct PlacedEvent {
  const PlacedSegment* placed = nullptr;
  const EventTally* tally = nullptr;
  // The tally's first, or its latest if that is long before the launch.
  const Occurrence* first = nullptr;
  // Good records after the latest occurrence. Empty when the logs cannot tell.
  std::optional<std::int64_t> good_after;
};

// A launch with each worker's segments folded together: what the parts of a verdict are read from.
struct AttemptEvidence {
  // `run_source` may be null.
  AttemptEvidence(const AttemptLogs& of, const Source* run_source, const Rules& run_rules);

  [[nodiscard]] std::string_view step_word() const {
    return source == nullptr ? "step" : std::string_view(source->step_word);
  }
  // The furthest record that any worker logged as good.
  [[nodiscard]] std::optional<Citation> last_good() const;
  [[nodiscard]] EpisodeByWorker open_on(std::string_view track) const;
  // The rule that opened an episode of one of `workers`.
  [[nodiscard]] const SymptomRule& first_rule(const Episode& episode) const {
    return *rules.symptom_rule(episode.first_rule);
  }

  const AttemptLogs& logs;
  const Source* source;
  const Rules& rules;
  const AttemptLogs* relaunch = nullptr;  // A later launch that has not reached training.
  bool all_read = true;                   // No log was left out.
  std::vector<WorkerEvidence> workers;
  std::vector<const PlacedSegment*> segments;  // All of them: with records, copies and attached.
  std::vector<PlacedEvent> events;             // Without those that a copy repeats.
  std::optional<std::int64_t> interval;
  std::optional<Rank> world_size;

 private:
  void find_world_size();
  void add_events(const PlacedSegment& placed, std::optional<std::int64_t> good_in_later_segments,
                  std::size_t repeats_from);
  [[nodiscard]] bool never_passed(const Occurrence& occurrence) const;
  [[nodiscard]] std::optional<std::int64_t> good_records_after(const Occurrence& occurrence,
                                                               const PlacedSegment& placed) const;

  const PlacedSegment* last_good_ = nullptr;
  std::optional<LogTime> began_;
};

}  // namespace nanwatch
