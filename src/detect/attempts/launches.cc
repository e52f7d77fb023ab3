#include "detect/attempts/launches.h"

#include <algorithm>
#include <set>

#include "detect/attempts/attach.h"
#include "detect/attempts/grouping.h"
#include "detect/attempts/histories.h"

namespace nanwatch {
namespace {

// Numbers that an editor's paste has put before each record look like a launcher's ranks, but each
// is used once.
bool ranks_only_count_up(const LogSummary& summary) {
  std::set<std::int64_t> steps;
  for (const Segment& segment : summary.segments) {
    if (!segment.worker.rank_is_presumed || !segment.has_records()) continue;
    if (segment.fingerprint.count > 1 ||
        !steps.insert(segment.bounds.first.position.step.value_or(0)).second)
      return false;
  }
  return steps.size() >= 3;
}

// No node holds so many ranks, so a number that may be local or global is global.
bool outnumbers_a_node(const WorkerIdentity& worker) {
  constexpr Rank kMostRanksOnNode = 16;
  return worker.local_or_global >= kMostRanksOnNode;
}

bool has_global_numbers(const LogView& log) {
  return std::ranges::any_of(log.summary->segments, [](const Segment& segment) {
    return segment.has_records() && outnumbers_a_node(segment.worker);
  });
}

// The lines from a log's first record of one source to its last.
struct LineRange {
  LineRange(const LogSummary& summary, std::string_view source) {
    for (const Segment& segment : summary.segments) {
      if (!segment.has_records() || segment.source != source) continue;
      first = std::min(first, segment.bounds.first.line);
      last = std::max(last, segment.bounds.last.line);
    }
  }

  // A batch script may run one trainer after another. A few lines with a loss are more often an
  // evaluation, which must not pass for a healthy later attempt.
  [[nodiscard]] bool leaves_room_for(const Segment& other) const {
    constexpr std::int64_t kRecordsOfATrainer = 20;
    const bool trains = other.counts.training >= kRecordsOfATrainer ||
                        (other.counts.good > 0 && other.counts.nonfinite > 0);
    return trains && first <= last &&
           (other.bounds.first.line > last || other.bounds.last.line < first);
  }

  std::int64_t first = INT64_MAX;
  std::int64_t last = 0;
};

}  // namespace

std::vector<AttemptLogs> find_launches(std::span<const LogView> logs, std::string_view source,
                                       Pairing pairing) {
  std::vector<const LogView*> by_name;
  for (const LogView& log : logs) by_name.push_back(&log);
  std::ranges::sort(by_name, {}, &LogView::name_order);
  const bool tasks_are_nodes = std::ranges::any_of(logs, &LogView::tasks_are_nodes);
  const bool all_global = std::ranges::any_of(logs, has_global_numbers);

  std::vector<PlacedSegment> with_records;
  with_records.reserve(logs.size());
  std::vector<PlacedSegment> others;
  for (const LogView* log : by_name) {
    const bool no_ranks = ranks_only_count_up(*log->summary);
    const LineRange own(*log->summary, source);
    for (std::uint32_t index = 0; index < log->summary->segments.size(); ++index) {
      const Segment& segment = log->summary->segments[index];
      const WorkerIdentity& worker = segment.worker;
      PlacedSegment placed{log, &segment, {log->number, index}};
      if (worker.rank &&
          !(worker.rank_is_presumed && (tasks_are_nodes || worker.shared || no_ranks))) {
        placed.worker.rank = worker.rank;
      } else if (worker.local_or_global && (all_global || outnumbers_a_node(worker))) {
        placed.worker.rank = worker.local_or_global;
      } else if (!no_ranks) {
        placed.worker.label = worker.label;
      }
      const bool counts =
          segment.has_records() && (segment.source == source || own.leaves_room_for(segment));
      (counts ? with_records : others).push_back(std::move(placed));
    }
  }
  sort_by_evidence(with_records);
  GroupedLaunches grouped = group_into_launches(join_histories(with_records));
  return pairing == Pairing::kInOrder
             ? attach_in_order(std::move(grouped), std::move(others), source)
             : attach_to_launches(std::move(grouped), others, source);
}

}  // namespace nanwatch
