#include "detect/attempts/timeline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Segments = std::vector<PlacedSegment>;

// Copying or checking out a folder leaves its files about this far apart, in any order.
constexpr Duration kAsCloseAsACopy = 10s;

template <typename T>
void take_earlier(std::optional<T>& own, const std::optional<T>& other) {
  if (other && (!own || *other < *own)) own = other;
}

Relation by_intervals(std::int64_t begin, std::int64_t end, std::int64_t other_begin,
                      std::int64_t other_end) {
  return {.when = end < other_begin   ? When::kBefore
                  : begin > other_end ? When::kAfter
                                      : When::kDuring,
          .lead = static_cast<double>(other_begin) - static_cast<double>(begin)};
}

std::int64_t ticks(const auto& time) { return time->time_since_epoch().count(); }

// Each clue has two functions. One relates two periods, if it can. The other sorts segments, and
// keeps the order of those that it cannot tell apart.

std::optional<Relation> by_watching(const Period& a, const Period& b) {
  const auto predates = [](const Period& old, const Period& live) {
    return live.born_watched && !old.watched_since && old.last_modified &&
           old.last_modified < live.watched_since;
  };
  if (predates(a, b)) return Relation{When::kBefore};
  return predates(b, a) ? std::optional(Relation{When::kAfter}) : std::nullopt;
}

void sort_by_watching(Segments& segments) {
  std::optional<WallTime> since;
  for (const PlacedSegment& placed : segments)
    since = std::max(since, placed.segment->pace.watched_since);
  if (!since) return;
  // What follows a live segment in its family is later still, though no daemon saw it come.
  using Place = std::pair<std::size_t, std::int64_t>;
  std::vector<std::optional<Place>> first_live;  // By family.
  const auto place_of = [](const PlacedSegment& placed) {
    return Place(placed.log->name_order, placed.bounds().first_line);
  };
  for (const PlacedSegment& placed : segments) {
    first_live.resize(std::max(first_live.size(), placed.log->family + 1));
    if (placed.segment->pace.watched_since == since)
      take_earlier(first_live[placed.log->family], std::optional(place_of(placed)));
  }
  const auto is_old = [&](const PlacedSegment& placed) {
    const std::optional<Place>& live = first_live[placed.log->family];
    return live ? place_of(placed) < *live : placed.log->modified < since;
  };
  if (!std::ranges::is_partitioned(segments, is_old))
    std::ranges::stable_partition(segments, is_old);
}

std::optional<Relation> by_lines(const Period& a, const Period& b) {
  for (const auto& [log, own] : a.lines) {
    const auto found = b.lines.find(log);
    if (found == b.lines.end()) continue;
    const Period::Lines& other = found->second;
    Relation relation = by_intervals(own.begin, own.end, other.begin, other.end);
    // A launch that came to nothing ends where its worker starts again, which may be after a
    // quicker worker's next start.
    if (a.launched && own.first_record == 0 && own.end < other.first_record)
      relation.when = When::kBefore;
    return relation;
  }
  // Events that have no start of their own go with the records before them, across a rotation too.
  const auto& [log, own] = *a.lines.begin();
  if (own.first_record != 0 || a.launched) return std::nullopt;
  const auto next = b.lines.lower_bound(log);
  const bool follows = next != b.lines.begin() && std::prev(next)->second.family == own.family;
  const bool precedes = next != b.lines.end() && next->second.family == own.family;
  if (!follows && !precedes) return std::nullopt;
  return Relation{follows && precedes ? When::kDuring : follows ? When::kAfter : When::kBefore};
}

std::optional<Relation> by_timestamps(const Period& a, const Period& b) {
  if (!comparable(a.first_time, b.last_time) || !comparable(b.first_time, a.last_time) ||
      !comparable(a.first_time, a.last_time)) {
    return std::nullopt;
  }
  return by_intervals(ticks(a.first_time), ticks(a.last_time), ticks(b.first_time),
                      ticks(b.last_time));
}

template <typename Key>
void sort_by_keys(Segments& segments, std::vector<std::pair<Key, std::size_t>> keys) {
  if (std::ranges::is_sorted(keys)) return;
  std::ranges::sort(keys);
  Segments sorted;
  sorted.reserve(segments.size());
  for (const auto& [key, index] : keys) sorted.push_back(std::move(segments[index]));
  segments = std::move(sorted);
}

void sort_by_timestamps(Segments& segments) {
  std::vector<std::pair<std::int64_t, std::size_t>> keys;
  std::map<std::pair<std::string_view, WorkerKey>, std::int64_t> latest;
  for (const PlacedSegment& placed : segments) {
    if (!comparable(placed.bounds().first_time, segments.front().bounds().first_time)) return;
    std::int64_t time = ticks(placed.bounds().first_time);
    // A launch never moves before what its log already held, whatever the clock did between them.
    const LogSummary& log = *placed.log->summary;
    if (log.segments.size() > 1 || placed.log->rewritten || log.follows_truncation) {
      std::int64_t& before =
          latest.try_emplace({placed.log->path, placed.worker}, time).first->second;
      before = time = placed.bounds().launched ? std::max(time, before) : time;
    }
    keys.emplace_back(time, keys.size());
  }
  sort_by_keys(segments, std::move(keys));
}

std::optional<Relation> by_steps(const Period& a, const Period& b) {
  if (compare(a.first, b.first) != Order::kSame) return std::nullopt;
  // Of several launches that began there, the likeliest is the one that got about as far.
  return Relation{.lead = steps_apart(a, b)};
}

std::optional<Relation> by_modification(const Period& a, const Period& b) {
  if (!a.last_modified || !b.last_modified) return std::nullopt;
  const Relation relation =
      by_intervals(ticks(a.first_modified), ticks(a.last_modified) + kAsCloseAsACopy.count(),
                   ticks(b.first_modified), ticks(b.last_modified) + kAsCloseAsACopy.count());
  return relation.when == When::kDuring ? std::nullopt : std::optional(relation);
}

void sort_by_modification(Segments& segments) {
  std::vector<std::pair<std::int64_t, std::size_t>> keys;
  for (const PlacedSegment& placed : segments) {
    if (!placed.log->modified) return;
    keys.emplace_back(ticks(placed.log->modified), keys.size());
  }
  // Files that follow each other closely count as written at one moment.
  std::ranges::sort(keys);
  std::int64_t before = 0;
  for (std::size_t at = 0; at < keys.size(); ++at) {
    const bool close = at > 0 && keys[at].first - before <= kAsCloseAsACopy.count();
    before = keys[at].first;
    if (close) keys[at].first = keys[at - 1].first;
  }
  std::ranges::sort(keys, {}, &std::pair<std::int64_t, std::size_t>::second);
  sort_by_keys(segments, std::move(keys));
}

std::optional<Relation> by_name(const Period& a, const Period& b) {
  const auto own = static_cast<std::int64_t>(a.name_order);
  const auto other = static_cast<std::int64_t>(b.name_order);
  return by_intervals(own, own, other, other);
}

// A log's segments are made in the order of its lines, so this sorts by both.
void sort_by_name(Segments& segments) {
  std::vector<std::pair<std::int64_t, std::size_t>> keys;
  for (const PlacedSegment& placed : segments)
    keys.emplace_back(placed.log->name_order, keys.size());
  sort_by_keys(segments, std::move(keys));
}

struct EvidenceLevel {
  Clue clue;
  std::optional<Relation> (*relate)(const Period&, const Period&);
  void (*sort)(Segments&);  // Null if it cannot put different logs in order.
};

constexpr std::array<EvidenceLevel, 6> kOrderOfEvidence = {{
    {Clue::kWatched, by_watching, sort_by_watching},
    {Clue::kLines, by_lines, nullptr},
    {Clue::kTimestamps, by_timestamps, sort_by_timestamps},
    {Clue::kSteps, by_steps, nullptr},
    {Clue::kModified, by_modification, sort_by_modification},
    {Clue::kName, by_name, sort_by_name},
}};

}  // namespace

Period::Period(const PlacedSegment& placed)
    : watched_since(placed.segment->pace.watched_since),
      born_watched(placed.segment->pace.born_watched),
      first_time(placed.bounds().first_time),
      last_time(placed.segment->has_records() ? placed.bounds().last.time : first_time),
      first(placed.bounds().first.position),
      last(placed.bounds().last.position),
      first_modified(placed.log->modified),
      last_modified(placed.log->modified),
      name_order(placed.log->name_order),
      launched(placed.bounds().launched),
      world(placed.segment->worker.world) {
  const SegmentBounds& bounds = placed.bounds();
  Lines& own =
      lines[name_order] = {bounds.first_line, std::max(bounds.first_line, bounds.last.line),
                           bounds.first.line, placed.log->family};
  if (launched && !placed.segment->has_records())
    own.end = bounds.closed_at_line != 0 ? bounds.closed_at_line : INT64_MAX;
}

Period::Period(const WorkerHistory& history) : Period(history.segments.front()) {
  for (const PlacedSegment& placed : history.segments | std::views::drop(1))
    include(Period(placed));
  for (const PlacedSegment& copy : history.copies) include(Period(copy));
  first = history.front().bounds.first.position;
  last = history.back().bounds.last.position;
}

void Period::include(const Period& other) {
  take_earlier(watched_since, other.watched_since);
  born_watched = born_watched && other.born_watched;
  if (comparable(first_time, other.first_time)) first_time = std::min(first_time, other.first_time);
  if (comparable(last_time, other.last_time)) last_time = std::max(last_time, other.last_time);
  for (const auto& [log, more] : other.lines) {
    Lines& own = lines.try_emplace(log, more).first->second;
    own = {std::min(own.begin, more.begin), std::max(own.end, more.end),
           std::min(own.first_record, more.first_record), own.family};
  }
  if (is_before(other.first, first)) first = other.first;
  if (is_before(last, other.last)) last = other.last;
  take_earlier(first_modified, other.first_modified);
  last_modified = std::max(last_modified, other.last_modified);
  if (!world) world = other.world;
}

Relation relate(const Period& a, const Period& b, Clue strongest) {
  for (const EvidenceLevel& level : kOrderOfEvidence) {
    auto relation = level.clue < strongest ? std::nullopt : level.relate(a, b);
    if (!relation) continue;
    relation->clue = level.clue;
    return *relation;
  }
  return {};
}

Relation order_of(const Period& a, const Period& b) {
  Relation relation = relate(a, b);
  if (relation.clue == Clue::kSteps) relation = relate(a, b, Clue::kModified);
  if (relation.when == When::kDuring)
    relation.when = relation.lead > 0 ? When::kBefore : When::kAfter;
  return relation;
}

double steps_apart(const Period& a, const Period& b) {
  constexpr double kStepsInAnEpoch = 1e9;
  return std::abs(a.last.epoch.value_or(0) - b.last.epoch.value_or(0)) * kStepsInAnEpoch +
         static_cast<double>(std::abs(a.last.step.value_or(0) - b.last.step.value_or(0)));
}

bool is_long_before(const std::optional<LogTime>& time, const std::optional<LogTime>& launch) {
  if (!comparable(time, launch)) return false;
  // Without a year, January may be the next one.
  return *launch - *time > kLongAgo &&
         (has_year(*time) || *launch - *time < std::chrono::days(180));
}

void sort_by_evidence(std::vector<PlacedSegment>& segments) {
  for (const EvidenceLevel& level : kOrderOfEvidence | std::views::reverse) {
    if (level.sort != nullptr) level.sort(segments);
  }
  for (std::size_t order = 0; order < segments.size(); ++order) segments[order].order = order;
}

}  // namespace nanwatch
