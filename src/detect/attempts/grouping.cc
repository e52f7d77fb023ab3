#include "detect/attempts/grouping.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace nanwatch {
namespace {

constexpr std::size_t kLaunchesSearched = 64;

// Why a worker's history may belong to a launch, best first.
enum class Reason {
  kAtTheSameTime,
  kSameFirstStep,
  kGoesOnFromIt,  // One begins where the other left off.
  kNothingAgainst,
};

struct Fit {
  [[nodiscard]] bool better_than(const Fit& other) const {
    return std::tie(reason, clue, distance) < std::tie(other.reason, other.clue, other.distance);
  }

  Reason reason;
  Clue clue;
  double distance;
};

bool is_named(const WorkerKey& worker) { return worker.rank || !worker.label.empty(); }

bool goes_on(const Period& earlier, const Period& later) {
  return !is_before(later.first, earlier.last) && (!later.launched || later.first == earlier.first);
}

// Empty when the history cannot be of that launch. `alike` says that both have, or both lack, ranks
// or labels, as the workers of one launch do.
std::optional<Fit> fit_of(const Period& history, const Period& launch, bool alike) {
  if (history.world && launch.world && history.world != launch.world) return std::nullopt;
  const Relation relation = relate(history, launch);
  const auto fit_if = [&](bool holds, Reason reason, const Relation& by) {
    return holds ? std::optional(Fit{reason, by.clue, std::abs(by.lead)}) : std::nullopt;
  };
  if (relation.clue == Clue::kWatched) return std::nullopt;
  if (relation.clue == Clue::kSteps) {
    // Yesterday's log began at the same step too.
    return fit_if(alike || relate(history, launch, Clue::kModified).clue != Clue::kModified,
                  Reason::kSameFirstStep, relation);
  }
  if (relation.clue == Clue::kName || relation.clue == Clue::kNothing) {
    // Ranks that were launched together start at the same step.
    return fit_if(!(history.launched && launch.launched), Reason::kNothingAgainst,
                  {.clue = Clue::kNothing, .lead = steps_apart(history, launch)});
  }
  if (relation.when == When::kDuring) return fit_if(true, Reason::kAtTheSameTime, relation);
  if (relation.clue == Clue::kLines) {
    // Buffered output arrives in blocks, so lines that do not overlap prove nothing by themselves.
    const Relation next = relate(history, launch, Clue::kTimestamps);
    if (next.clue == Clue::kTimestamps && next.when == When::kDuring)
      return fit_if(true, Reason::kAtTheSameTime, next);
    if (next.clue == Clue::kSteps && alike)
      return Fit{Reason::kSameFirstStep, Clue::kSteps, std::abs(relation.lead)};
  }
  return fit_if(relation.when == When::kAfter ? goes_on(launch, history) : goes_on(history, launch),
                Reason::kGoesOnFromIt, relation);
}

class LaunchGrouper {
 public:
  void add(std::vector<WorkerHistory> histories) {
    const bool first_worker = grouped_.launches.empty();
    std::size_t from = 0;  // A worker's histories are in different launches, in order.
    for (std::size_t index = 0; index < histories.size(); ++index) {
      WorkerHistory& history = histories[index];
      const Period period(history);
      std::optional<Choice> choice =
          from > 0 ? side_by_side(history, period, from - 1) : std::nullopt;
      if (!choice && !first_worker)
        choice = best_choice(history, period, from, histories.size() - index - 1);
      if (choice) {
        grouped_.periods[choice->launch].include(period);
        note_clue_if_first(choice->launch, choice->clue);
      } else {
        choice = begin_launch(period, from);
      }
      if (choice->clue != Clue::kNothing) note_clue(history, choice->clue);
      grouped_.launches[choice->launch].histories.push_back(std::move(history));
      from = choice->launch + 1;
    }
  }

  GroupedLaunches finish() {
    for (AttemptLogs& launch : grouped_.launches) {
      std::ranges::stable_sort(
          launch.histories, {},
          [](const WorkerHistory& history) -> const WorkerKey& { return history.worker(); });
    }
    return std::move(grouped_);
  }

 private:
  struct Choice {
    std::size_t launch;
    Clue clue;
  };

  static void note_clue(WorkerHistory& history, Clue clue) {
    history.segments.front().placed_by = clue;
  }

  // The history that began a launch was placed by nothing, until another is compared with it.
  void note_clue_if_first(std::size_t launch, Clue clue) {
    WorkerHistory& first = grouped_.launches[launch].histories.front();
    if (first.segments.front().placed_by == Clue::kNothing) note_clue(first, clue);
  }

  [[nodiscard]] std::optional<Fit> fit(const WorkerHistory& history, const Period& period,
                                       std::size_t launch) const {
    const bool alike = is_named(history.worker()) ==
                       is_named(grouped_.launches[launch].histories.front().worker());
    return fit_of(period, grouped_.periods[launch], alike);
  }

  // Workers without a rank, such as a file for each node, can run side by side under one key.
  [[nodiscard]] std::optional<Choice> side_by_side(const WorkerHistory& history,
                                                   const Period& period, std::size_t launch) const {
    if (history.worker().rank || period.first != grouped_.periods[launch].first)
      return std::nullopt;
    const auto found = fit(history, period, launch);
    const bool other_log = !grouped_.periods[launch].lines.contains(period.name_order);
    if (!found || found->reason != Reason::kAtTheSameTime || !other_log) return std::nullopt;
    return Choice{launch, found->clue};
  }

  [[nodiscard]] std::optional<Choice> best_choice(const WorkerHistory& history,
                                                  const Period& period, std::size_t from,
                                                  std::size_t still_to_come) const {
    const std::size_t count = grouped_.launches.size();
    std::optional<Choice> choice;
    std::optional<Fit> best;
    const auto consider = [&](std::size_t launch) {
      const auto found = fit(history, period, launch);
      const bool leaves_room = launch + still_to_come < count;
      if (found && (!best || (found->better_than(*best) &&
                              (leaves_room || found->reason == Reason::kAtTheSameTime)))) {
        best = found;
        choice = {launch, found->clue};
      }
    };
    // With very many launches, a history is either among the next few or among the latest.
    const std::size_t near_end = std::min(count, from + kLaunchesSearched);
    for (std::size_t at = from; at < near_end; ++at) consider(at);
    for (std::size_t at = std::max(near_end + kLaunchesSearched, count) - kLaunchesSearched;
         at < count; ++at)
      consider(at);
    return choice;
  }

  Choice begin_launch(const Period& period, std::size_t from) {
    Choice choice{from, Clue::kNothing};
    for (; choice.launch < grouped_.periods.size(); ++choice.launch) {
      const Relation relation = order_of(period, grouped_.periods[choice.launch]);
      choice.clue = relation.clue;
      note_clue_if_first(choice.launch, relation.clue);
      if (relation.when == When::kBefore) break;
    }
    const auto offset = static_cast<std::ptrdiff_t>(choice.launch);
    grouped_.launches.emplace(grouped_.launches.begin() + offset);
    grouped_.periods.insert(grouped_.periods.begin() + offset, period);
    return choice;
  }

  GroupedLaunches grouped_;
};

}  // namespace

GroupedLaunches group_into_launches(std::vector<std::vector<WorkerHistory>> workers) {
  // The worker that saw the most launches marks them out, and the others are fitted to those.
  std::ranges::stable_sort(workers, std::greater(), &std::vector<WorkerHistory>::size);
  LaunchGrouper grouper;
  for (std::vector<WorkerHistory>& histories : workers) grouper.add(std::move(histories));
  return grouper.finish();
}

}  // namespace nanwatch
