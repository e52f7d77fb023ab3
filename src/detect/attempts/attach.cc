#include "detect/attempts/attach.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "detect/attempts/spool_paths.h"

namespace nanwatch {
namespace {

// Clocks differ a little, and a job's script prints before its trainer starts.
constexpr double kStartSlackMilliseconds = 30000;

// In launch `index`, or in a launch of its own just before that one.
struct Home {
  std::size_t index = 0;
  bool apart = false;
  Clue clue = Clue::kNothing;
};

// The numbers in a path tie stderr_0402.log to stdout_0402.log, and slurm-71.err to slurm-71.out.
std::string numbers_in(const LogView& log) {
  std::string numbers = log.rewritten ? "old" : "";
  std::ranges::copy_if(log.path, std::back_inserter(numbers),
                       [](char c) { return c >= '0' && c <= '9'; });
  return numbers;
}

// "slurm-" and "4711" in slurm-4711.out, with the number's length first so that it sorts by value.
// Short numbers are more often ranks than jobs.
using JobNumber = std::pair<std::size_t, std::string_view>;
std::optional<std::pair<std::string_view, JobNumber>> job_number_in(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t begin = path.find_first_of(kDigits, path.rfind('/') + 1);
  if (begin == path.npos) return std::nullopt;
  const std::string_view number =
      path.substr(begin, path.find_first_not_of(kDigits, begin) - begin);
  if (number.size() < 4) return std::nullopt;
  return std::pair(path.substr(0, begin), JobNumber(number.size(), number));
}

// One of the launch's logs that `run` spooled, or nothing.
std::string_view spooled_log_of(const AttemptLogs& launch) {
  for (const WorkerHistory& history : launch.histories) {
    for (const auto* list : {&history.segments, &history.copies}) {
      for (const PlacedSegment& placed : *list) {
        if (!spool_of(placed.log->path).empty()) return placed.log->path;
      }
    }
  }
  return {};
}

class HomeFinder {
 public:
  explicit HomeFinder(const GroupedLaunches& grouped) : grouped_(grouped) {
    std::ranges::transform(grouped.launches, std::back_inserter(spooled_), spooled_log_of);
  }

  [[nodiscard]] Home find(const PlacedSegment& placed) {
    const std::size_t count = grouped_.periods.size();
    const Period period(placed);
    // Only the launches between those that watching or a spool's folder rules out come into
    // question.
    Home home{.apart = true, .clue = count == 0 ? Clue::kNothing : Clue::kWatched};
    std::vector<std::pair<std::size_t, Relation>> candidates;
    Clue strongest = Clue::kNothing;
    for (std::size_t index = 0; index < count; ++index) {
      if (in_different_launches(placed.log->path, spooled_[index])) {
        if (placed.log->path > spooled_[index]) home.index = index + 1;
        home.clue = Clue::kName;
        continue;
      }
      Relation relation = relate(period, grouped_.periods[index]);
      if (relation.clue == Clue::kWatched && relation.when == When::kAfter && !period.launched) {
        // An error seen live may be the first that a slow job has written since the daemon began.
        relation = relate(period, grouped_.periods[index], Clue::kLines);
      }
      if (relation.clue == Clue::kWatched) {
        if (relation.when == When::kAfter) home.index = index + 1;
        continue;
      }
      candidates.emplace_back(index, relation);
      strongest = std::min(strongest, relation.clue);
    }
    if (candidates.empty()) return home;
    if (strongest >= Clue::kModified) return by_file(placed, period, candidates);
    std::erase_if(candidates, [&](const auto& each) { return each.second.clue != strongest; });
    if (strongest != Clue::kSteps) return by_clock(period, candidates);
    return {
        std::ranges::min(candidates, {}, [](const auto& each) { return each.second.lead; }).first,
        false, Clue::kSteps};
  }

 private:
  using Candidates = std::vector<std::pair<std::size_t, Relation>>;

  // What follows a launch is still that launch's, unless it has a start of its own.
  [[nodiscard]] Home by_clock(const Period& period, const Candidates& candidates) const {
    const auto& [first, to_first] = candidates.front();
    const bool timed = to_first.clue == Clue::kTimestamps;
    Home home{first, timed && is_long_before(period.last_time, grouped_.periods[first].first_time),
              to_first.clue};
    for (const auto& [index, relation] : candidates) {
      if (!period.launched) {
        if (relation.when != When::kBefore) home = {index, false, relation.clue};
      } else if (relation.when == When::kAfter) {
        home = {index + 1, true, relation.clue};
      } else {
        return {
            index,
            relation.when == When::kBefore && (!timed || relation.lead > kStartSlackMilliseconds),
            relation.clue};
      }
    }
    return home;
  }

  // A modification time is when a file was last written, so what was written before a launch's last
  // write may still be that launch's.
  [[nodiscard]] Home by_file(const PlacedSegment& placed, const Period& period,
                             const Candidates& candidates) {
    const auto named = by_name(*placed.log);
    const auto is_close = [](const auto& each) { return each.second.clue != Clue::kModified; };
    const auto allows = [&](const auto& each) {
      return each.first == named->index &&
             (is_close(each) || (!named->apart && each.second.lead < kLongAgo.count() &&
                                 !numbers_in(*placed.log).empty()));
    };
    if (named && (std::ranges::any_of(candidates, allows) ||
                  (named->apart && std::ranges::all_of(candidates, is_close))))
      return *named;
    if (std::ranges::all_of(candidates, is_close)) {
      return {
          candidates[candidates.size() - (placed.log->rewritten && candidates.size() > 1 ? 2 : 1)]
              .first};
    }
    for (const auto& each : candidates) {
      if (is_close(each) || each.second.when == When::kBefore) {
        return {each.first, !is_close(each) && each.second.lead > kLongAgo.count(),
                Clue::kModified};
      }
    }
    return {candidates.back().first + (period.launched ? 1 : 0), period.launched, Clue::kModified};
  }

  [[nodiscard]] std::optional<Home> by_name(const LogView& log) {
    if (by_numbers_.empty()) index_names();
    if (const auto same = by_numbers_.find(numbers_in(log)); same != by_numbers_.end())
      return Home{same->second, false, Clue::kName};
    const auto job = job_number_in(log.path);
    const auto series = job ? by_job_.find(job->first) : by_job_.end();
    if (series == by_job_.end()) return std::nullopt;
    const auto next = series->second.lower_bound(job->second);
    if (next == series->second.end()) return Home{grouped_.launches.size(), true, Clue::kName};
    return Home{next->second, next->first != job->second, Clue::kName};
  }

  void index_names() {
    for (std::size_t index = 0; index < grouped_.launches.size(); ++index) {
      for (const WorkerHistory& history : grouped_.launches[index].histories) {
        for (const auto* list : {&history.segments, &history.copies}) {
          for (const PlacedSegment& placed : *list) {
            by_numbers_[numbers_in(*placed.log)] = index;
            if (const auto job = job_number_in(placed.log->path))
              by_job_[job->first][job->second] = index;
          }
        }
      }
    }
  }

  const GroupedLaunches& grouped_;
  std::vector<std::string_view> spooled_;          // For each launch.
  std::map<std::string, std::size_t> by_numbers_;  // Both give the latest launch.
  std::map<std::string_view, std::map<JobNumber, std::size_t>> by_job_;
};

// Splits segments that lie between two launches wherever a worker starts again, or long after.
std::vector<AttemptLogs> launches_without_records(std::vector<PlacedSegment> segments,
                                                  std::string_view source) {
  sort_by_evidence(segments);
  std::vector<AttemptLogs> launches;
  std::map<WorkerKey, const LogView*> started;
  for (PlacedSegment& placed : segments) {
    const auto known = started.find(placed.worker);
    const bool starts_again = placed.bounds().launched && known != started.end() &&
                              known->second->path == placed.log->path;
    const auto much_later = [&] {
      const Relation before = relate(Period(launches.back().attached.back()), Period(placed));
      return (before.clue == Clue::kTimestamps || before.clue == Clue::kModified) &&
             before.lead > kLongAgo.count();
    };
    if (launches.empty() || starts_again || much_later()) {
      launches.push_back({.reached_training = false});
      started.clear();
    }
    if (placed.bounds().launched) started[placed.worker] = placed.log;
    if (placed.segment->has_nonfinite_event(source)) launches.back().reached_training = true;
    launches.back().attached.push_back(std::move(placed));
  }
  return launches;
}

}  // namespace

std::vector<AttemptLogs> attach_to_launches(GroupedLaunches grouped,
                                            const std::vector<PlacedSegment>& segments,
                                            std::string_view source) {
  HomeFinder finder(grouped);
  std::map<std::size_t, std::vector<PlacedSegment>, std::greater<>> apart;
  for (PlacedSegment placed : segments) {
    const Home home = finder.find(placed);
    placed.placed_by = home.clue;
    (home.apart ? apart[home.index] : grouped.launches[home.index].attached)
        .push_back(std::move(placed));
  }
  std::vector<AttemptLogs> launches = std::move(grouped.launches);
  for (auto& [index, between] : apart) {
    std::vector<AttemptLogs> own = launches_without_records(std::move(between), source);
    launches.insert(launches.begin() + static_cast<std::ptrdiff_t>(index),
                    std::make_move_iterator(own.begin()), std::make_move_iterator(own.end()));
  }
  return launches;
}

std::vector<AttemptLogs> attach_in_order(GroupedLaunches grouped,
                                         std::vector<PlacedSegment> segments,
                                         std::string_view source) {
  constexpr std::chrono::minutes kLastWords{1};
  if (grouped.launches.empty()) return attach_to_launches(std::move(grouped), segments, source);
  // A metric file that holds only validation shares its clock with the others.
  const auto own = std::ranges::stable_partition(
      segments, [&](const PlacedSegment& placed) { return placed.segment->source != source; });
  HomeFinder finder(grouped);
  for (const PlacedSegment& placed : own) {
    const std::size_t home = std::min(finder.find(placed).index, grouped.launches.size() - 1);
    grouped.launches[home].attached.push_back(placed);
  }
  segments.erase(own.begin(), own.end());

  const auto ended_by = [&](std::size_t launch, const PlacedSegment& placed, Duration slack) {
    const auto& written = grouped.periods[launch].last_modified;
    return !written || !placed.log->modified || *written <= *placed.log->modified + slack;
  };
  std::size_t index = grouped.launches.size();
  std::vector<AttemptLogs> console = launches_without_records(std::move(segments), source);
  for (AttemptLogs& printed : console | std::views::reverse) {
    if (index-- == 0) break;
    for (PlacedSegment& placed : printed.attached) {
      // A log that had fallen silent is an earlier launch's, where there is one.
      std::size_t home = index;
      while (home > 0 && !ended_by(home, placed, kLastWords) &&
             ended_by(home - 1, placed, kLastWords) &&
             placed.log->modified <
                 grouped.periods[home - 1].last_modified.value_or(WallTime()) + kLastWords)
        --home;
      const Relation relation = relate(Period(placed), grouped.periods[home]);
      const bool from_before = relation.clue == Clue::kWatched && relation.when == When::kBefore;
      if (!from_before && ended_by(home, placed, kLongAgo))
        grouped.launches[home].attached.push_back(std::move(placed));
    }
  }
  return std::move(grouped.launches);
}

}  // namespace nanwatch
