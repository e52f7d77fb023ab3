#include "ingest/sweep/run_groups.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace nanwatch {
namespace {

using StartKind = LogStart::Kind;
using Groups = std::vector<RunGroup*>;

const PathWords& words_in(const RunGroup* group) { return group->front()->words; }
const LogStart& start_in(const RunGroup* group) { return group->front()->start; }

// "a/" for "a/b/", and "" for that.
std::string_view place_above(std::string_view place) {
  return place.substr(0, place.rfind('/', place.size() - 2) + 1);
}

void join(RunGroup* run, RunGroup* part) {
  if (run == part) return;
  run->insert(run->end(), part->begin(), part->end());
  part->clear();
}

int claim_to_speak(const SweepFile* file) {
  if (file->start.kind == StartKind::kConsole) return 0;
  return file->start.kind == StartKind::kMetrics ? 1 : file->start.troubled ? 2 : 3;
}

void join_all(Groups groups) {
  std::ranges::stable_sort(groups, {}, [](auto* group) { return claim_to_speak(group->front()); });
  for (RunGroup* group : groups) join(groups.front(), group);
}

// Leaves out the empty ones.
template <typename Of>
std::size_t count_different(const Groups& groups, Of of) {
  std::set<std::string> seen = {""};
  for (const RunGroup* group : groups) seen.insert(of(group));
  return seen.size() - 1;
}

// Whether nothing in the files' own names tells them apart, as with train.log and slurm-4711.out.
bool names_agree(const Groups& groups) {
  return count_different(groups, [](auto* group) { return words_in(group).stem; }) <= 1 &&
         count_different(groups, [](auto* group) { return words_in(group).file_launch; }) <= 1;
}

class Grouping {
 public:
  Grouping(const std::vector<SweepFile>& files, Sweep sweep) : sweep_(sweep) {
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> by_words;
    for (const SweepFile& file : files) {
      const auto [at, added] =
          by_words.try_emplace({file.words.name, file.words.launch}, groups_.size());
      if (added) groups_.emplace_back();
      groups_[at->second].push_back(&file);
    }
    for (RunGroup& group : groups_) std::ranges::stable_sort(group, {}, claim_to_speak);
  }

  std::vector<RunGroup> finish() && {
    join_launches();
    join_ranks();
    join_neighbours(StartKind::kConsole);
    join_neighbours(StartKind::kMetrics);
    join_copies();
    join_metrics_to_consoles();
    join_files_without_records();
    join_neighbours(StartKind::kNoRecords);
    std::erase_if(groups_, [](const RunGroup& group) { return group.empty(); });
    return std::move(groups_);
  }

 private:
  template <typename Key>
  std::map<std::string_view, Groups> by(std::initializer_list<StartKind> kinds, Key key) {
    std::map<std::string_view, Groups> sorted;
    for (RunGroup& group : groups_) {
      if (!group.empty() && std::ranges::count(kinds, start_in(&group).kind) > 0)
        sorted[key(words_in(&group))].push_back(&group);
    }
    return sorted;
  }

  std::map<std::string_view, Groups> by_place(std::initializer_list<StartKind> kinds) {
    return by(kinds, [](const PathWords& words) { return std::string_view(words.place); });
  }

  // For each place, the groups that are at it or deeper.
  std::map<std::string_view, Groups> at_or_under(std::initializer_list<StartKind> kinds) {
    std::map<std::string_view, Groups> within;
    for (const auto& [start, groups] : by_place(kinds)) {
      for (std::string_view place = start;; place = place_above(place)) {
        std::ranges::copy(groups, std::back_inserter(within[place]));
        if (place.empty()) break;
      }
    }
    return within;
  }

  [[nodiscard]] bool may_be_one_run(const RunGroup* above, const RunGroup* below) const {
    const PathWords& upper = words_in(above);
    const PathWords& lower = words_in(below);
    const bool may_get_siblings =
        sweep_ == Sweep::kGrowing && upper.place.empty() && lower.in_named_folder();
    return lower.place.starts_with(upper.place) && !may_get_siblings;
  }

  void join_neighbours(StartKind kind) {
    for (const auto& [place, groups] : by_place({kind})) {
      if (names_agree(groups)) join_all(groups);
    }
  }

  // A job's console above the one folder in which its trainer logs the same lines.
  void join_copies() {
    for (const auto& [place, groups] : at_or_under({StartKind::kConsole})) {
      if (groups.size() != 2 || groups.front()->empty() || groups.back()->empty()) continue;
      RunGroup* above = groups.front();
      RunGroup* below = groups.back();
      const auto is_copy = [&](auto* file) { return file->start.is_copy_of(start_in(above)); };
      if (words_in(below).place != place && words_in(above).place == place &&
          may_be_one_run(above, below) && std::ranges::any_of(*below, is_copy))
        join(above, below);
    }
  }

  // Launches of one name are one run when they all write one file, or one resumes the only other.
  void join_launches() {
    const auto name = [](const PathWords& words) { return std::string_view(words.name); };
    for (const auto& [run, groups] : by({StartKind::kConsole, StartKind::kMetrics}, name)) {
      const auto is_shared = [](auto* group) { return words_in(group).launch.empty(); };
      if (!run.empty() && std::ranges::any_of(groups, is_shared)) {
        join_all(groups);
        continue;
      }
      std::map<StartKind, Groups> fresh;
      for (RunGroup* group : groups) {
        if (is_shared(group)) continue;
        Groups& earlier = fresh[start_in(group).kind];
        if (earlier.size() == 1 && start_in(group).goes_on_from(start_in(earlier.front()))) {
          join(earlier.front(), group);
        } else {
          earlier.push_back(group);
        }
      }
    }
  }

  // Neighbours that each print as a different rank are one job, whatever they are called.
  void join_ranks() {
    const auto around = [](const PathWords& words) {
      return words.stem.empty() && !words.place.empty() ? place_above(words.place)
                                                        : std::string_view(words.place);
    };
    for (const auto& [place, groups] : by({StartKind::kConsole}, around)) {
      std::set<Rank> ranks;
      const auto is_another_rank = [&](const RunGroup* group) {
        const std::optional<Rank> rank = start_in(group).only_rank;
        return rank && !words_in(group).is_setting && ranks.insert(*rank).second;
      };
      if (std::ranges::all_of(groups, is_another_rank)) join_all(groups);
    }
  }

  // The nearest of `hosts` at or above a place; null when there is none.
  static const Groups* nearest(const std::map<std::string_view, Groups>& hosts,
                               std::string_view place) {
    for (;; place = place_above(place)) {
      if (const auto found = hosts.find(place); found != hosts.end()) return &found->second;
      if (place.empty()) return nullptr;
    }
  }

  // A run writes one metric file of each kind. A console above several is a whole sweep's.
  void join_metrics_to_consoles() {
    const auto consoles = by_place({StartKind::kConsole});
    std::map<RunGroup*, Groups> beneath;
    for (const auto& [place, groups] : by_place({StartKind::kMetrics})) {
      const Groups* hosts = nearest(consoles, place);
      if (hosts == nullptr || hosts->size() != 1) continue;
      if (may_be_one_run(hosts->front(), groups.front()))
        std::ranges::copy(groups, std::back_inserter(beneath[hosts->front()]));
    }
    for (const auto& [console, groups] : beneath) {
      std::set<std::string_view> kinds;
      for (const SweepFile* file : *console) kinds.insert(file->start.decoder);
      const auto is_new = [&](auto* group) { return kinds.insert(start_in(group).decoder).second; };
      if (!std::ranges::all_of(groups, is_new)) continue;
      for (RunGroup* group : groups) join(console, group);
    }
  }

  // Such a file may hold the error. It goes to the only run around it, or else is a run that died
  // before its first record.
  void join_files_without_records() {
    const auto within = at_or_under({StartKind::kConsole, StartKind::kMetrics});
    for (const auto& [place, groups] : by_place({StartKind::kNoRecords})) {
      const Groups* runs = nearest(within, place);
      RunGroup* run = runs != nullptr && runs->size() == 1 ? runs->front() : nullptr;
      for (RunGroup* group : groups) {
        if (run != nullptr && belongs(group, run)) join(run, group);
      }
    }
  }

  [[nodiscard]] bool belongs(RunGroup* file, RunGroup* run) const {
    const PathWords& ours = words_in(file);
    const PathWords& theirs = words_in(run);
    if (ours.in_named_folder() && ours.name == theirs.name) return true;
    if (ours.place == theirs.place) return names_agree({file, run});
    return may_be_one_run(run, file) || may_be_one_run(file, run);
  }

  Sweep sweep_;
  std::vector<RunGroup> groups_;  // One that was joined to another is left empty.
};

}  // namespace

std::vector<RunGroup> group_into_runs(const std::vector<SweepFile>& files, Sweep sweep) {
  return Grouping(files, sweep).finish();
}

}  // namespace nanwatch
