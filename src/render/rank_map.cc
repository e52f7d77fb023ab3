#include "render/rank_map.h"

#include <algorithm>
#include <map>
#include <set>

#include "render/verdict_words.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostSingleRows = 16;

struct BySortKey {
  bool operator()(const Position& a, const Position& b) const { return sort_key(a) < sort_key(b); }
};
using SortedPositions = std::set<Position, BySortKey>;

void add_earliest_and_last(const SortedPositions& positions, std::size_t count,
                           SortedPositions& marks) {
  if (positions.empty()) return;
  marks.insert(positions.begin(),
               std::ranges::next(positions.begin(), static_cast<int>(count), positions.end()));
  marks.insert(*positions.rbegin());
}

// Positions that were really logged, and few enough to label.
SortedPositions landmarks(const Attempt& attempt) {
  SortedPositions starts;
  SortedPositions onsets;
  SortedPositions recoveries;
  SortedPositions ends;
  for (const WorkerState& worker : attempt.workers) {
    if (worker.first.known()) starts.insert(worker.first);
    if (worker.last.known()) ends.insert(worker.last);
    if (worker.first_bad) onsets.insert(*worker.first_bad);
    if (worker.last_bad) recoveries.insert(*worker.last_bad);
  }
  SortedPositions marks;
  if (!starts.empty()) marks.insert(*starts.begin());
  if (attempt.last_finite) marks.insert(attempt.last_finite->position);
  add_earliest_and_last(onsets, 8, marks);
  add_earliest_and_last(recoveries, 1, marks);
  add_earliest_and_last(ends, 2, marks);
  marks.erase(Position{});
  return marks;
}

bool has_records_between(const Attempt& attempt, const Position& from, const Position& to) {
  if (attempt.onset && attempt.last_finite && from == attempt.last_finite->position &&
      to == attempt.onset->position) {
    return false;
  }
  if (!from.step || !to.step || *to.step <= *from.step) return true;
  return *to.step - *from.step > attempt.log_interval.value_or(1);
}

bool overlaps(const RankMap::Column& column, const Position& first, const Position& last) {
  if (column.until) return is_before(first, *column.until) && is_before(column.from, last);
  return is_at_or_before(first, column.from) && is_at_or_before(column.from, last);
}

void count_in(const WorkerState& worker, const RankMap& map, RankMap::Row& row) {
  ++row.workers;
  if (worker.rank) row.ranks.push_back(*worker.rank);
  row.cells.resize(map.columns.size());
  for (std::size_t i = 0; i < map.columns.size(); ++i) {
    const RankMap::Column& column = map.columns[i];
    if (worker.first_bad &&
        overlaps(column, *worker.first_bad, worker.last_bad.value_or(*worker.first_bad))) {
      ++row.cells[i].bad;
    } else if (overlaps(column, worker.first, worker.last)) {
      ++row.cells[i].good;
    }
  }
}

bool is_named(const Attempt& attempt, const WorkerState& worker) {
  if (!worker.rank) return std::ranges::count(attempt.spread.origin_workers, worker.label) > 0;
  return std::ranges::binary_search(attempt.spread.origin_ranks, *worker.rank) ||
         std::ranges::binary_search(attempt.suspect_ranks, *worker.rank);
}

std::ptrdiff_t first_bad_column(const RankMap& map, const WorkerState& worker) {
  if (!worker.first_bad) return std::ssize(map.columns);
  const auto holds_onset = [&](const RankMap::Column& column) {
    return overlaps(column, *worker.first_bad, *worker.first_bad);
  };
  return std::ranges::find_if(map.columns, holds_onset) - map.columns.begin();
}

}  // namespace

RankMap rank_map(const Attempt& attempt) {
  RankMap map;
  for (const Position& mark : landmarks(attempt)) {
    if (!map.columns.empty() && has_records_between(attempt, map.columns.back().from, mark)) {
      map.columns.push_back({map.columns.back().from, mark});
    }
    map.columns.push_back({mark});
  }
  if (attempt.workers.size() < 2 || map.columns.empty()) return {};

  const bool grouped = attempt.workers.size() > kMostSingleRows;
  std::map<std::pair<std::ptrdiff_t, bool>, RankMap::Row> rows;
  for (const WorkerState& worker : attempt.workers) {
    const bool named = is_named(attempt, worker);
    RankMap::Row& row = rows[{grouped ? first_bad_column(map, worker) : std::ssize(rows), !named}];
    row.named = named;
    row.label = worker.label.empty() ? "no rank given" : worker.label;
    count_in(worker, map, row);
  }
  for (auto& [key, row] : rows) {
    if (std::ssize(row.ranks) == row.workers) {
      row.label = ranks_text(row.ranks);
    } else if (row.workers > 1) {
      row.label = counted(row.workers, "worker");
    }
    map.rows.push_back(std::move(row));
  }
  return map;
}

}  // namespace nanwatch
