#include "detect/verdict/probe/stacks.h"

#include <algorithm>
#include <map>
#include <set>

namespace nanwatch {
namespace {

constexpr std::ptrdiff_t kFramesInFailure = 5;

// "train.py:71 in step" without the 71, which differs between ranks in one loop.
std::string function_of(const std::string& frame) {
  const std::size_t name = std::min(frame.rfind(" in "), frame.size());
  return frame.substr(0, frame.rfind(':', name)) + frame.substr(name);
}

std::vector<StackGroup> group_stacks(const ProbedLaunch& launch) {
  std::map<std::vector<std::string>, StackGroup> by_place;
  for (const ProbedRank& rank : launch) {
    if (!rank.notes().off.empty()) continue;
    const ProbeStack stack = rank.notes().stack.value_or(ProbeStack());
    std::vector<std::string> place = stack.frames;
    if (!place.empty() && stack.waiting) place.back() = function_of(place.back());
    const StackGroup first{
        {}, stack.frames, stack.waiting, std::string(rank.log->path), stack.line};
    by_place.try_emplace(std::move(place), first).first->second.ranks.push_back(rank.rank());
  }
  std::vector<StackGroup> groups;
  groups.reserve(by_place.size());
  for (auto& [place, group] : by_place) groups.push_back(std::move(group));
  std::ranges::sort(groups, {}, [](const StackGroup& group) {
    return std::tuple(group.waiting, group.ranks.size(), group.ranks.front());
  });
  return groups;
}

// Ranks that wait for a GPU can stand in the trainer's own code, but then they are the many.
bool first_stands_out(const std::vector<StackGroup>& groups) {
  return groups.size() > 1 && !groups[0].waiting &&
         (groups[1].waiting || groups[1].ranks.size() > groups[0].ranks.size());
}

}  // namespace

void add_stacks(const ProbedLaunch& launch, Attempt& attempt) {
  std::optional<Failure>& failure = attempt.failure;
  const bool hung =
      failure ? failure->kind == FailureKind::kHang : attempt.ending == Ending::kStalled;
  if (!hung && attempt.ending != Ending::kCancelled) return;
  std::vector<StackGroup> groups = group_stacks(launch);
  if (std::ranges::all_of(groups, [](const StackGroup& group) { return group.frames.empty(); }))
    return;
  attempt.stacks = std::move(groups);
  if (!hung || !first_stands_out(attempt.stacks)) return;

  const StackGroup& odd = attempt.stacks.front();
  // A rank without a stack may only have been slower to give one.
  if (odd.frames.empty() && !attempt.suspect_ranks.empty()) return;
  attempt.suspect_ranks = odd.ranks;
  if (!failure) return;
  std::set<std::string> hosts;
  for (const ProbedRank& rank : launch) {
    if (std::ranges::binary_search(odd.ranks, rank.rank())) hosts.insert(rank.segment->worker.host);
  }
  failure->ranks = odd.ranks;
  failure->hosts.assign(hosts.begin(), hosts.end());
  failure->traceback.assign(odd.frames.end() - std::min(std::ssize(odd.frames), kFramesInFailure),
                            odd.frames.end());
  std::erase_if(failure->cascade.ranks,
                [&](Rank rank) { return std::ranges::binary_search(odd.ranks, rank); });
}

}  // namespace nanwatch
