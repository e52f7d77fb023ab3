#include "detect/launches.h"

#include <algorithm>

#include "detect/bystanders.h"
#include "detect/lives.h"

namespace nanwatch {
namespace {

constexpr std::size_t kLaunchesSearched = 64;

// Where a life or a launch begins and ends.
struct Extent {
  explicit Extent(const Life& life)
      : first(life.front().first.position),
        last(life.back().last.position),
        first_time(life.front().first_time),
        last_time(life.back().last.time),
        log(life.pieces.front().log == life.pieces.back().log ? life.pieces.front().log : nullptr),
        first_line(life.front().first_line),
        last_line(life.back().last.line),
        launched(life.front().launched),
        world(life.back().world) {}

  void include(const Extent& other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
    if (comparable(first_time, other.first_time))
      first_time = std::min(first_time, other.first_time);
    if (comparable(last_time, other.last_time)) last_time = std::max(last_time, other.last_time);
    if (log == other.log) {
      first_line = std::min(first_line, other.first_line);
      last_line = std::max(last_line, other.last_line);
    }
  }

  Position first;
  Position last;
  std::optional<LogTime> first_time;
  std::optional<LogTime> last_time;
  const LogView* log;
  std::int64_t first_line;
  std::int64_t last_line;
  bool launched;
  std::optional<Rank> world;
};

// Two extents on a clock that both have: time, or else the lines of one log.
struct Timeline {
  std::int64_t begin;
  std::int64_t end;
  std::int64_t other_begin;
  std::int64_t other_end;
};

std::optional<Timeline> timeline(const Extent& a, const Extent& b) {
  if (comparable(a.first_time, b.last_time) && comparable(b.first_time, a.last_time) &&
      comparable(a.first_time, a.last_time)) {
    const auto count = [](const std::optional<LogTime>& time) {
      return time->time_since_epoch().count();
    };
    return Timeline{count(a.first_time), count(a.last_time), count(b.first_time),
                    count(b.last_time)};
  }
  if (a.log != nullptr && a.log == b.log) {
    return Timeline{a.first_line, a.last_line, b.first_line, b.last_line};
  }
  return std::nullopt;
}

bool could_continue(const Extent& earlier, const Extent& later) {
  return !is_before(later.first, earlier.last) && (!later.launched || later.first == earlier.first);
}

// Lower is better; empty when the life cannot be of that launch.
std::optional<std::pair<int, double>> misfit(const Extent& life, const Extent& launch) {
  if (life.world && launch.world && life.world != launch.world) return std::nullopt;
  const bool same_first = life.first == launch.first;
  if (const auto clock = timeline(life, launch)) {
    const auto distance = static_cast<double>(std::abs(clock->begin - clock->other_begin));
    if (clock->begin <= clock->other_end && clock->other_begin <= clock->end)
      return {{0, distance}};
    const bool fits = clock->begin > clock->other_end ? could_continue(launch, life)
                                                      : could_continue(life, launch);
    return fits ? std::optional(std::pair(2, distance)) : std::nullopt;
  }
  const double distance =
      std::abs(life.last.epoch.value_or(0) - launch.last.epoch.value_or(0)) * 1e9 +
      static_cast<double>(std::abs(life.last.step.value_or(0) - launch.last.step.value_or(0)));
  if (same_first) return {{1, distance}};
  // Ranks that were launched together start at the same step.
  if (life.launched && launch.launched) return std::nullopt;
  return {{3, distance}};
}

bool comes_before(const Extent& a, const Extent& b) {
  const auto clock = timeline(a, b);
  return clock ? clock->begin < clock->other_begin : a.first < b.first;
}

// Workers without a rank, such as a file for each node, can run side by side under one key.
bool side_by_side(const Life& life, const Extent& extent, const Extent& launch) {
  const auto fit = misfit(extent, launch);
  return !life.worker().rank && extent.log != launch.log && extent.first == launch.first && fit &&
         fit->first == 0;
}

class Grouping {
 public:
  void add(std::vector<Life> lives) {
    const bool first_worker = launches_.empty();
    std::size_t from = 0;  // A worker's lives are in different launches, in order.
    for (std::size_t index = 0; index < lives.size(); ++index) {
      const Extent extent(lives[index]);
      std::optional<std::size_t> place;
      if (from > 0 && side_by_side(lives[index], extent, extents_[from - 1])) {
        place = from - 1;
      } else if (!first_worker) {
        place = best_place(extent, from, lives.size() - index - 1);
      }
      if (place) {
        extents_[*place].include(extent);
      } else {
        place = from;
        while (*place < extents_.size() && !comes_before(extent, extents_[*place])) ++*place;
        const auto offset = static_cast<std::ptrdiff_t>(*place);
        launches_.emplace(launches_.begin() + offset);
        extents_.insert(extents_.begin() + offset, extent);
      }
      launches_[*place].lives.push_back(std::move(lives[index]));
      from = *place + 1;
    }
  }

  std::vector<Launch> finish() {
    for (Launch& launch : launches_) {
      std::ranges::stable_sort(launch.lives, {},
                               [](const Life& life) -> const WorkerKey& { return life.worker(); });
    }
    return std::move(launches_);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> best_place(const Extent& extent, std::size_t from,
                                                      std::size_t lives_to_come) const {
    std::optional<std::size_t> place;
    std::optional<std::pair<int, double>> best;
    const auto consider = [&](std::size_t at) {
      const auto fit = misfit(extent, extents_[at]);
      const bool leaves_room = at + lives_to_come < extents_.size();
      if (fit && (fit->first == 0 || leaves_room || !place) && (!best || *fit < *best)) {
        best = fit;
        place = at;
      }
    };
    // With very many launches, a life is either among the next few or among the latest.
    const std::size_t near_end = std::min(extents_.size(), from + kLaunchesSearched);
    for (std::size_t at = from; at < near_end; ++at) consider(at);
    for (std::size_t at =
             std::max(near_end + kLaunchesSearched, extents_.size()) - kLaunchesSearched;
         at < extents_.size(); ++at) {
      consider(at);
    }
    return place;
  }

  std::vector<Launch> launches_;
  std::vector<Extent> extents_;
};

}  // namespace

std::vector<Launch> find_launches(std::span<const LogView> logs, std::string_view format) {
  const Pieces pieces = sort_pieces(logs, format);
  std::vector<std::vector<Life>> workers = join_lives(pieces.with_records);
  // The worker that saw the most launches marks them out, and the others are fitted to those.
  std::ranges::stable_sort(workers, std::greater(), &std::vector<Life>::size);
  Grouping grouping;
  for (std::vector<Life>& lives : workers) grouping.add(std::move(lives));
  std::vector<Launch> launches = grouping.finish();
  place_bystanders(pieces.others, format, launches);
  return launches;
}

}  // namespace nanwatch
