#include "detect/verdict/advice.h"

#include <algorithm>

namespace nanwatch {
namespace {

// Where an onset has no step, the last finite record stands for it.
std::optional<Position> place_of_death(const Attempt& attempt) {
  if (attempt.onset->position.known()) return attempt.onset->position;
  return attempt.last_finite ? std::optional(attempt.last_finite->position) : std::nullopt;
}

}  // namespace

void add_advice(const AttemptEvidence& evidence, Verdict& verdict) {
  const Source& source = *evidence.source;
  const Attempt& attempt = verdict.latest();
  const auto remark = [&](std::string_view name) {
    const auto text = source.remarks.find(std::string(name));
    if (text != source.remarks.end() && std::ranges::count(verdict.remarks, text->second) == 0) {
      verdict.remarks.push_back(text->second);
    }
  };
  const auto remark_on = [&](const PlacedEpisode& each) {
    const Episode& episode = each.episode;
    if (!attempt.onset || episode.first.position != attempt.onset->position) return;
    if (episode.mean_is_finite && attempt.status == Status::kDiverged) remark("finite_mean");
    if (episode.in_running_mean) remark("running_mean");
    for (const SymptomRule* rule : evidence.rules.diverging) {
      const SymptomTally* tally = episode.tally(rule->name);
      if (tally != nullptr && tally->latest.records > 0) remark(rule->name);
    }
  };
  if (attempt.onset) remark(name_of(attempt.onset->evidence));
  for (const WorkerEvidence& worker : evidence.workers) {
    std::ranges::for_each(worker.open, remark_on);
    if (worker.recovered) remark_on(*worker.recovered);
  }
  const bool stalled = attempt.status != Status::kDiverged && attempt.ending == Ending::kStalled;
  const auto advice =
      source.advice.find(std::string(stalled ? "stalled" : name_of(attempt.status)));
  if (advice != source.advice.end()) verdict.next_step = advice->second;
}

std::optional<Repeat> find_repeat(const Attempt& attempt, const std::vector<Attempt>& earlier) {
  if (attempt.status != Status::kDiverged) return std::nullopt;
  // On a single host, it is the same one whatever the cause.
  const bool one_host = std::ranges::all_of(attempt.workers,
                                            [&](const WorkerState& worker) {
                                              return worker.host == attempt.onset->host;
                                            }) &&
                        attempt.workers.size() > 1;
  std::optional<Repeat> found;
  for (const Attempt& other : earlier) {
    if (other.status != Status::kDiverged) continue;
    const Repeat repeat{
        other.number, place_of_death(attempt) && place_of_death(attempt) == place_of_death(other),
        !one_host && !attempt.onset->host.empty() && attempt.onset->host == other.onset->host};
    if (repeat.same_step || (repeat.same_host && !(found && found->same_step))) found = repeat;
  }
  return found;
}

}  // namespace nanwatch
