#include "render/rank_map.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "render/origin/origin_answer.h"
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
  if (attempt.origin && std::ranges::none_of(onsets, [&](const Position& onset) {
        return compare(onset, attempt.origin->position) == Order::kSame;
      })) {
    marks.insert(attempt.origin->position);
  }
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

bool is_among(const std::vector<Rank>& sorted, const WorkerState& worker) {
  return worker.rank && std::ranges::binary_search(sorted, *worker.rank);
}

const Failure* own_failure(const Attempt& attempt) {
  return attempt.failure && !attempt.failure->in_later_launch ? &*attempt.failure : nullptr;
}

// The probe sees every rank at the origin, though no log may have a record there.
void count_in(const Attempt& attempt, const WorkerState& worker, const RankMap& map,
              RankMap::Row& row) {
  ++row.workers;
  if (worker.rank) row.ranks.push_back(*worker.rank);
  row.cells.resize(map.columns.size());
  const std::optional<Origin>& origin = attempt.origin;
  for (std::size_t i = 0; i < map.columns.size(); ++i) {
    const RankMap::Column& column = map.columns[i];
    const bool probed =
        origin && !column.until && compare(column.from, origin->position) == Order::kSame;
    if ((probed && is_among(origin->ranks, worker)) ||
        (worker.first_bad && overlaps(column, *worker.first_bad,
                                      worker.last_bad ? *worker.last_bad : *worker.first_bad))) {
      ++row.cells[i].bad;
    } else if (probed ? worker.rank && origin->rank : overlaps(column, worker.first, worker.last)) {
      ++row.cells[i].good;
    }
  }
}

bool has_failed(const Failure* failure, const WorkerState& worker) {
  if (failure == nullptr) return false;
  return is_among(failure->ranks, worker) ||
         (!worker.rank && !worker.label.empty() && worker.label == failure->worker);
}

std::string_view tag_of(const Attempt& attempt, const WorkerState& worker) {
  if (worker.rank ? is_among(attempt.spread.origin_ranks, worker)
                  : std::ranges::count(attempt.spread.origin_workers, worker.label) > 0)
    return "origin";
  const Failure* failure = own_failure(attempt);
  if (has_failed(failure, worker) && failure->kind != FailureKind::kHang) return "failed";
  return has_failed(failure, worker) || is_among(attempt.suspect_ranks, worker) ? "suspect" : "";
}

std::string fate_of(const Attempt& attempt, const WorkerState& worker) {
  if (attempt.origin && is_among(attempt.origin->ranks, worker))
    return origin_phase_text(*attempt.origin);
  const Failure* failure = own_failure(attempt);
  if (has_failed(failure, worker))
    return failure->kind == FailureKind::kHang ? "the others waited for it" : failure->summary;
  return failure != nullptr && is_among(failure->cascade.ranks, worker) ? "waited or lost a peer"
                                                                        : "";
}

// Often one rank prints for all. The rest are worth a row once the verdict names any rank.
std::vector<Rank> silent_ranks(const Attempt& attempt) {
  std::set<Rank> ranks(attempt.suspect_ranks.begin(), attempt.suspect_ranks.end());
  ranks.insert(attempt.spread.origin_ranks.begin(), attempt.spread.origin_ranks.end());
  const Failure* failure = own_failure(attempt);
  if (failure != nullptr) ranks.insert(failure->ranks.begin(), failure->ranks.end());
  if (ranks.empty()) return {};
  if (failure != nullptr)
    ranks.insert(failure->cascade.ranks.begin(), failure->cascade.ranks.end());
  for (Rank rank = 0; rank < attempt.world_size.value_or(0); ++rank)
    ranks.insert(ranks.end(), rank);
  for (const WorkerState& worker : attempt.workers) ranks.erase(worker.rank.value_or(-1));
  return {ranks.begin(), ranks.end()};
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
  const std::vector<Rank> silent = silent_ranks(attempt);
  if (attempt.workers.size() + silent.size() < 2 || (map.columns.empty() && silent.empty()))
    return {};

  std::map<std::tuple<std::ptrdiff_t, bool, std::string_view, std::string>, RankMap::Row> rows;
  const auto add = [&](const WorkerState& worker, std::ptrdiff_t order) {
    const std::string_view tag = tag_of(attempt, worker);
    const std::string fate = fate_of(attempt, worker);
    RankMap::Row& row = rows[{order, tag.empty(), tag, fate}];
    row.named = !tag.empty();
    row.tag = tag;
    row.fate = fate;
    row.label = worker.label.empty() ? "no rank given" : worker.label;
    count_in(attempt, worker, map, row);
  };
  const bool grouped = attempt.workers.size() > kMostSingleRows;
  for (const WorkerState& worker : attempt.workers)
    add(worker, grouped ? first_bad_column(map, worker) : std::ssize(rows));
  for (const Rank rank : silent) add({.rank = rank}, PTRDIFF_MAX);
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
