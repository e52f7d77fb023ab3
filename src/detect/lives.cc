#include "detect/lives.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "tail/discovery.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLivesSearched = 256;

// Line numbers in an editor's paste look like srun's labels, but each is used once.
bool labels_are_line_numbers(const LogSummary& summary) {
  std::set<std::int64_t> steps;
  for (const Segment& segment : summary.segments) {
    if (!segment.rank_is_presumed || !segment.has_records()) continue;
    if (segment.footprint.count > 1 ||
        !steps.insert(segment.first.position.step.value_or(0)).second) {
      return false;
    }
  }
  return steps.size() >= 3;
}

void order_by_time(std::vector<Piece>& pieces) {
  const bool timed = std::ranges::all_of(pieces, [&](const Piece& piece) {
    return comparable(piece.segment->first_time, pieces.front().segment->first_time);
  });
  if (!timed) return;
  // A launch never moves before what its log already held, whatever the clock did between them.
  std::vector<std::pair<LogTime, std::size_t>> keys;
  std::map<std::pair<std::string_view, WorkerKey>, LogTime> latest;
  for (const Piece& piece : pieces) {
    LogTime time = *piece.segment->first_time;
    if (piece.log->summary->segments.size() > 1 || piece.log->rewritten ||
        piece.log->summary->follows_truncation) {
      LogTime& before = latest.try_emplace({piece.log->path, piece.worker}, time).first->second;
      before = time = piece.segment->launched ? std::max(time, before) : time;
    }
    keys.emplace_back(time, keys.size());
  }
  std::ranges::sort(keys);
  std::vector<Piece> sorted;
  sorted.reserve(pieces.size());
  for (const auto& [time, index] : keys) sorted.push_back(std::move(pieces[index]));
  pieces = std::move(sorted);
}

bool overlap_in_time(const Segment& a, const Segment& b) {
  // Launchers and wrappers stamp a line a moment after its logger does.
  constexpr auto kSlack = 2s;
  return comparable(a.first.time, b.last.time) && comparable(b.first.time, a.last.time) &&
         *a.first.time <= *b.last.time + kSlack && *b.first.time <= *a.last.time + kSlack;
}

bool overlap_in_position(const Segment& a, const Segment& b) {
  return !is_before(b.last.position, a.first.position) &&
         !is_before(a.last.position, b.first.position);
}

// Whether the two hold records of one process's one launch, some of them the same.
bool are_copies(const Piece& a, const Piece& b) {
  const Segment& first = *a.segment;
  const Segment& second = *b.segment;
  if (!overlap_in_position(first, second)) return false;
  const bool same_first = first.first.position == second.first.position;
  if (a.log == b.log) {
    return same_first && first.first.time && first.first.time == second.first.time &&
           first.footprint.same_start(second.footprint);
  }
  if (!comparable(first.first.time, second.first.time)) {
    // A rerun with the same seed prints the same values, so a rewritten log is no copy.
    return a.log->path != b.log->path &&
           (first.footprint.same_start(second.footprint) ||
            (!same_first && first.footprint.last_hash == second.footprint.last_hash));
  }
  if (!overlap_in_time(first, second)) return false;
  if (same_first) {
    return first.footprint.first_hash == second.footprint.first_hash &&
           std::chrono::abs(*first.first.time - *second.first.time) < 1s;
  }
  // Neither was launched after the other's last record.
  const Segment& later = first.first.position < second.first.position ? second : first;
  const Segment& earlier = &later == &first ? second : first;
  return (!later.launched || *later.first.time < *earlier.last.time) &&
         (!earlier.launched || *earlier.first.time <= *later.last.time);
}

void add_copy(Life& life, Piece& original, Piece piece) {
  const Segment& segment = *piece.segment;
  const Segment& known = *original.segment;
  if (segment.first.position == known.first.position && &original == &life.pieces.back()) {
    // Of equals, a rank's own file is the better one to cite.
    const auto merit = [](const Piece& of) {
      return std::pair(of.segment->last.position, -std::ssize(of.log->summary->lanes));
    };
    if (merit(piece) > merit(original)) {
      life.records += segment.records - known.records;
      piece.repeats_until = std::exchange(original.repeats_until, std::nullopt);
      std::swap(original, piece);
    }
    life.copies.push_back(std::move(piece));
  } else if (const Position covered = life.back().last.position; covered < segment.last.position) {
    const bool same_first = segment.first.position == life.front().first.position;
    life.records =
        same_first ? segment.records : life.records + segment.footprint.count_after(covered);
    piece.repeats_until = covered;
    life.pieces.push_back(std::move(piece));
  } else {
    life.copies.push_back(std::move(piece));
  }
}

void add_piece(std::vector<Life>& lives, const Piece& piece) {
  for (Life& life : lives | std::views::reverse | std::views::take(kLivesSearched)) {
    const auto from_same_log = [&](const Piece& other) {
      return other.log == piece.log && other.segment->first.time != piece.segment->first.time;
    };
    // Each launch is in a log once, so a life that has one of this log's launches has no other.
    if (piece.segment->launched && std::ranges::any_of(life.copies, [&](const Piece& copy) {
          return copy.log == piece.log && (from_same_log(copy) || !copy.segment->first.time);
        })) {
      continue;
    }
    for (Piece& known : life.pieces | std::views::reverse | std::views::take(kLivesSearched)) {
      if (are_copies(known, piece)) return add_copy(life, known, piece);
    }
  }
  const Segment& segment = *piece.segment;
  const bool continues =
      !lives.empty() && !segment.launched &&
      !is_before(segment.first.position, lives.back().back().last.position) &&
      !(segment.first.position.step && segment.first.position == lives.back().back().last.position);
  if (!continues) lives.emplace_back();
  lives.back().pieces.push_back(piece);
  lives.back().records += segment.records;
}

bool is_bad(const Piece& piece) {
  const Stretch* bad = piece.segment->stretch(Stretch::Track::kBad);
  return bad != nullptr && bad->fired != 0;
}

// A console without ranks gives way to per-rank files that hold the same records, unless it shows
// trouble that none of them does. Returns the ranked piece that it repeats.
const Piece* yields_to(
    const Piece& piece, const std::vector<const Piece*>& ranked,
    const std::unordered_multimap<std::uint64_t, const Piece*>& by_first_record) {
  if (is_bad(piece) &&
      std::ranges::none_of(ranked, [](const Piece* other) { return is_bad(*other); })) {
    return nullptr;
  }
  const Piece* found = nullptr;
  const auto [begin, end] = by_first_record.equal_range(piece.segment->footprint.first_hash);
  for (const auto& [hash, other] : std::ranges::subrange(begin, end)) {
    const bool timed = comparable(piece.segment->first.time, other->segment->first.time);
    if (other->log != piece.log && (!timed || overlap_in_time(*piece.segment, *other->segment)) &&
        (found == nullptr || other->order > found->order)) {
      found = other;
    }
  }
  return found;
}

}  // namespace

Pieces sort_pieces(std::span<const LogView> logs, std::string_view format) {
  std::vector<const LogView*> by_name;
  for (const LogView& log : logs) {
    if (!log.summary->segments.empty()) by_name.push_back(&log);
  }
  const auto earlier = [](const LogView* a, const LogView* b) {
    return a->path == b->path ? a->number < b->number : written_before(a->path, b->path);
  };
  if (!std::ranges::is_sorted(by_name, earlier)) std::ranges::sort(by_name, earlier);
  const bool tasks_are_nodes = std::ranges::any_of(logs, &LogView::tasks_are_nodes);

  Pieces pieces;
  for (std::size_t place = 0; place < by_name.size(); ++place) {
    const LogView& log = *by_name[place];
    const bool no_labels = labels_are_line_numbers(*log.summary);
    for (std::uint32_t index = 0; index < log.summary->segments.size(); ++index) {
      const Segment& segment = log.summary->segments[index];
      Piece piece{&log, &segment, {log.number, index}, {}, place};
      if (segment.rank &&
          !(segment.rank_is_presumed && (tasks_are_nodes || segment.shared || no_labels))) {
        piece.worker.rank = segment.rank;
      } else if (!no_labels) {
        piece.worker.label = segment.label;
      }
      const bool counts = segment.has_records() && segment.format == format;
      (counts ? pieces.with_records : pieces.others).push_back(std::move(piece));
    }
  }
  order_by_time(pieces.with_records);
  for (std::size_t order = 0; order < pieces.with_records.size(); ++order) {
    pieces.with_records[order].order = order;
  }
  return pieces;
}

std::vector<std::vector<Life>> join_lives(const std::vector<Piece>& pieces) {
  std::map<WorkerKey, std::vector<Life>> by_worker;
  std::vector<const Piece*> ranked;
  for (const Piece& piece : pieces) {
    if (!piece.worker.rank) continue;
    ranked.push_back(&piece);
    add_piece(by_worker[piece.worker], piece);
  }
  std::unordered_multimap<std::uint64_t, const Piece*> by_first_record;
  if (ranked.size() < pieces.size()) {
    for (const Piece* piece : ranked)
      by_first_record.emplace(piece->segment->footprint.first_hash, piece);
  }
  for (const Piece& piece : pieces) {
    if (piece.worker.rank) continue;
    const Piece* original = yields_to(piece, ranked, by_first_record);
    if (original == nullptr) {
      add_piece(by_worker[piece.worker], piece);
      continue;
    }
    for (Life& life : by_worker[original->worker]) {
      const auto holds = [&](const auto& list) {
        return std::ranges::count(list, original->id, &Piece::id) > 0;
      };
      if (holds(life.pieces) || holds(life.copies)) life.copies.push_back(piece);
    }
  }
  std::vector<std::vector<Life>> lives;
  lives.reserve(by_worker.size());
  for (auto& [worker, own] : by_worker) lives.push_back(std::move(own));
  return lives;
}

}  // namespace nanwatch
