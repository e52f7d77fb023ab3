#include "detect/bystanders.h"

#include <algorithm>
#include <map>

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

// In launch `index`, or in a launch of its own just before that one.
struct Place {
  std::size_t index = 0;
  bool apart = false;
};

// The numbers in a path tie stderr_0402.log to stdout_0402.log, and slurm-71.err to slurm-71.out.
std::string numbers_in(const LogView& log) {
  std::string numbers = log.rewritten ? "old" : "";
  std::ranges::copy_if(log.path, std::back_inserter(numbers),
                       [](char c) { return c >= '0' && c <= '9'; });
  return numbers;
}

// "slurm-" and "4711" in slurm-4711.out. Short numbers are more often ranks than jobs.
std::optional<std::pair<std::string_view, std::string_view>> job_number_in(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t begin = path.find_first_of(kDigits, path.rfind('/') + 1);
  if (begin == path.npos) return std::nullopt;
  const std::string_view number =
      path.substr(begin, path.find_first_not_of(kDigits, begin) - begin);
  if (number.size() < 4) return std::nullopt;
  return std::pair(path.substr(0, begin), number);
}

class Placer {
 public:
  explicit Placer(const std::vector<Launch>& launches) : count_(launches.size()), times_(count_) {
    for (std::size_t index = 0; index < count_; ++index) {
      for (const Life& life : launches[index].lives) {
        for (const Piece& piece : life.pieces) note(piece, index);
        for (const Piece& piece : life.copies) note(piece, index);
      }
    }
  }

  [[nodiscard]] Place place(const Piece& piece) const {
    if (count_ == 0) return {0, true};
    if (const auto spans = lines_.find(piece.log); spans != lines_.end()) {
      return by_line(*piece.segment, spans->second);
    }
    if (const auto place = by_time(*piece.segment)) return *place;
    if (const auto place = by_name(piece)) return *place;
    return {piece.log->rewritten && count_ > 1 ? count_ - 2 : count_ - 1};
  }

 private:
  struct LineSpan {
    std::int64_t start;  // Of the segment, which may be a start line.
    std::int64_t first_record;
    std::int64_t last_record;
  };
  using LineSpans = std::map<std::size_t, LineSpan>;  // By launch.
  struct TimeSpan {
    std::optional<LogTime> start;
    std::optional<LogTime> last_record;
  };

  void note(const Piece& piece, std::size_t launch) {
    const Segment& segment = *piece.segment;
    const LineSpan own{segment.first_line, segment.first.line, segment.last.line};
    LineSpan& span = lines_[piece.log].try_emplace(launch, own).first->second;
    span = {std::min(span.start, own.start), std::min(span.first_record, own.first_record),
            std::max(span.last_record, own.last_record)};
    TimeSpan& times = times_[launch];
    if (segment.first_time)
      times.start = std::min(times.start.value_or(LogTime::max()), *segment.first_time);
    times.last_record = std::max(times.last_record, segment.last.time);
  }

  static Place by_line(const Segment& segment, const LineSpans& spans) {
    Place place{spans.begin()->first};
    for (const auto& [launch, span] : spans) {
      if (!segment.launched) {
        if (span.start <= segment.first_line) place.index = launch;
      } else if (span.last_record < segment.first_line) {
        place = {launch + 1, true};
      } else {
        const bool ended_before =
            segment.closed_at_line != 0 && segment.closed_at_line < span.first_record;
        return {launch, ended_before};
      }
    }
    return place;
  }

  [[nodiscard]] std::optional<Place> by_time(const Segment& segment) const {
    // Clocks differ a little, and a job's script prints before its trainer starts.
    constexpr auto kSlack = 30s;
    std::optional<Place> place;
    for (std::size_t launch = 0; launch < count_; ++launch) {
      const TimeSpan& times = times_[launch];
      if (!comparable(segment.first_time, times.start)) return std::nullopt;
      const LogTime time = *segment.first_time;
      if (segment.launched && time > times.last_record) {
        place = {launch + 1, true};
      } else if (segment.launched) {
        return Place{launch, time + kSlack < *times.start};
      } else if (time >= *times.start || !place) {
        place = {launch};
      }
    }
    return place;
  }

  [[nodiscard]] std::optional<Place> by_name(const Piece& piece) const {
    if (by_numbers_.empty()) {
      for (const auto& [log, spans] : lines_) {
        auto& latest = by_numbers_[numbers_in(*log)];
        latest = std::max(latest, spans.rbegin()->first);
        if (const auto job = job_number_in(log->path)) {
          auto& launch = by_job_[job->first][{job->second.size(), job->second}];
          launch = std::max(launch, spans.rbegin()->first);
        }
      }
    }
    if (const auto same = by_numbers_.find(numbers_in(*piece.log)); same != by_numbers_.end()) {
      return Place{same->second};
    }
    const auto job = job_number_in(piece.log->path);
    const auto series = job ? by_job_.find(job->first) : by_job_.end();
    if (series == by_job_.end()) return std::nullopt;
    const std::pair number(job->second.size(), job->second);
    const auto next = series->second.lower_bound(number);
    if (next == series->second.end()) return Place{count_, true};
    return Place{next->second, next->first != number};
  }

  std::size_t count_;
  std::map<const LogView*, LineSpans> lines_;
  std::vector<TimeSpan> times_;
  mutable std::map<std::string, std::size_t> by_numbers_;
  mutable std::map<std::string_view,
                   std::map<std::pair<std::size_t, std::string_view>, std::size_t>>
      by_job_;
};

bool has_nonfinite(const Piece& piece, std::string_view format) {
  return std::ranges::any_of(piece.segment->notes, [&](const Note& note) {
    return is_nonfinite(note) && applies(note, format);
  });
}

// Splits pieces that lie between two launches wherever a worker starts again.
std::vector<Launch> launches_apart(const std::vector<Piece>& pieces) {
  std::vector<Launch> launches(1);
  std::map<WorkerKey, const LogView*> started;
  for (const Piece& piece : pieces) {
    const auto known = started.find(piece.worker);
    if (piece.segment->launched && known != started.end() &&
        known->second->path == piece.log->path) {
      launches.emplace_back();
      started.clear();
    }
    if (piece.segment->launched) started[piece.worker] = piece.log;
    launches.back().bystanders.push_back(piece);
  }
  return launches;
}

}  // namespace

void place_bystanders(const std::vector<Piece>& pieces, std::string_view format,
                      std::vector<Launch>& launches) {
  if (pieces.empty()) return;
  const Placer placer(launches);
  std::map<std::size_t, std::vector<Piece>, std::greater<>> apart;
  for (const Piece& piece : pieces) {
    const Place place = placer.place(piece);
    (place.apart ? apart[place.index] : launches[place.index].bystanders).push_back(piece);
  }
  for (const auto& [index, between] : apart) {
    std::size_t at = index;
    for (Launch& launch : launches_apart(between)) {
      if (std::ranges::any_of(launch.bystanders,
                              [&](const Piece& piece) { return has_nonfinite(piece, format); })) {
        launches.insert(launches.begin() + static_cast<std::ptrdiff_t>(at++), std::move(launch));
      } else if (at > 0 && at == launches.size()) {
        launches.back().starting = std::move(launch.bystanders);
      }
    }
  }
}

}  // namespace nanwatch
