#include "detect/verdict/onset.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "detect/verdict/last_finite.h"
#include "detect/verdict/response.h"
#include "detect/verdict/spread.h"
#include "model/phrases.h"

namespace nanwatch {
namespace {

// The strongest rule that has fired in any of the episodes, or null.
const Rule* strongest_fired(const Rules& rules, const EpisodeByWorker& episodes) {
  std::size_t best = rules.all.size();
  for (const PlacedEpisode* each : episodes) {
    if (each == nullptr) continue;
    for (const SymptomTally& tally : each->episode.symptoms) {
      if (tally.fired) best = std::min(best, rules.priority(tally.rule));
    }
  }
  return best < rules.all.size() ? rules.all[best].get() : nullptr;
}

// Of those at the same position, one that can blame its rank, and then the one written first.
const PlacedEpisode* earliest(const AttemptEvidence& evidence, const EpisodeByWorker& episodes) {
  const auto tie_break = [&](const PlacedEpisode* each) {
    const LogPoint& first = each->episode.first;
    return std::tuple(evidence.first_rule(each->episode).nature.on_every_rank, first.time,
                      each->placed->log->name_order, first.line);
  };
  const PlacedEpisode* found = nullptr;
  for (const PlacedEpisode* each : episodes) {
    if (each == nullptr) continue;
    const Position& position = each->episode.first.position;
    if (found == nullptr || probably_before(position, found->episode.first.position) ||
        (!probably_before(found->episode.first.position, position) &&
         tie_break(each) < tie_break(found))) {
      found = each;
    }
  }
  return found;
}

class OnsetFinder {
 public:
  OnsetFinder(const AttemptEvidence& evidence, Attempt& attempt)
      : evidence_(evidence),
        rules_(evidence.rules),
        attempt_(attempt),
        episodes_(evidence.workers.size()) {
    for (const PlacedEvent& event : evidence.events) {
      if (!is_nonfinite(event.tally->kind)) continue;
      const Rule& rule = rule_of_event(rules_, *event.tally);
      const bool stands =
          rule.critical() && rules_.trainer_message().stands(event.tally->kind, event.good_after);
      if (rule.enabled) (stands ? standing_ : passed_).push_back(&event);
    }
  }

  void run() {
    attempt_.last_finite = evidence_.last_good();
    attempt_.status = Status::kHealthy;
    attempt_.spread.workers = std::ssize(evidence_.workers);
    if (find_divergence()) {
      attempt_.status = Status::kDiverged;
      alerts_ = decide_response(evidence_, episodes_, standing_, attempt_);
      hosts_ = name_culprits(standing_, attempt_.spread);
    } else if (find_recovery()) {
      attempt_.status = Status::kRecovered;
      alerts_ = rule_->alert;
    }
    attempt_.workers = worker_states(evidence_, episodes_);
    if (attempt_.onset) describe();
  }

 private:
  bool find_divergence() {
    const PlacedEvent* event = first_standing();
    for (const std::string& track : rules_.tracks) {
      EpisodeByWorker episodes = evidence_.open_on(track);
      const PlacedEpisode* first = earliest(evidence_, episodes);
      const Rule* rule = strongest_fired(rules_, episodes);
      // An event bears out an episode that is too short to count by itself.
      if (rule == nullptr && event != nullptr && track.empty())
        rule = &rule_of_event(rules_, *standing_.front()->tally);
      if (first == nullptr || rule == nullptr) continue;
      episodes_ = std::move(episodes);
      // A heuristic yields to what the trainer says, unless it shows the trouble to be older.
      const Position said =
          event != nullptr ? position_of(*event, event->tally->latest) : Position{};
      if (said.step && probably_before(said, first->episode.first.position)) break;
      set_onset(*first, *rule);
      return true;
    }
    if (event == nullptr) return false;
    set_onset(*event, event->tally->latest);
    begin_at_skips_before(*event);
    return true;
  }

  // A guard skips bad updates for a while before it gives up, and the trouble began with the first.
  void begin_at_skips_before(const PlacedEvent& last_word) {
    const Occurrence& said = last_word.tally->latest;
    Onset& onset = *attempt_.onset;
    if (onset.position.step) return;
    for (const PlacedEvent& event : evidence_.events) {
      const Occurrence& skip = event.tally->latest;
      const bool names_update =
          skip.point.position.step &&
          (event.tally->kind == EventKind::kSkip || event.tally->kind == EventKind::kClue);
      if (!names_update || event.placed->log != last_word.placed->log || skip.after != said.after ||
          skip.point.line >= onset.line)
        continue;
      const Position position = position_of(event, skip);
      if (attempt_.last_finite && !is_before(attempt_.last_finite->position, position)) continue;
      static_cast<Citation&>(onset) = event.placed->cite(skip.point, skip.text);
      onset.position = position;
    }
  }

  bool find_recovery() {
    for (std::size_t index = 0; index < episodes_.size(); ++index) {
      const auto& recovered = evidence_.workers[index].recovered;
      episodes_[index] = recovered ? &*recovered : nullptr;
    }
    if (const PlacedEpisode* first = earliest(evidence_, episodes_)) {
      // Another worker's trouble is a different one unless it began before this one was over.
      for (const PlacedEpisode*& each : episodes_) {
        if (each != nullptr && each != first && each->good_before &&
            is_before(first->episode.last, each->good_before->position))
          each = nullptr;
      }
      const Rule* rule = strongest_fired(rules_, episodes_);
      set_onset(*first, rule != nullptr ? *rule : evidence_.first_rule(first->episode));
      return true;
    }
    if (passed_.empty()) return false;
    const PlacedEvent* event = std::ranges::min(passed_, {}, [](const PlacedEvent* each) {
      return std::tuple(sort_key(each->first->after), each->placed->log->name_order,
                        each->first->point.line);
    });
    set_onset(*event, *event->first);
    hosts_ = name_culprits({event}, attempt_.spread);
    return true;
  }

  // One that gives its step is better than one that does not.
  [[nodiscard]] const PlacedEvent* first_standing() const {
    if (standing_.empty()) return nullptr;
    return std::ranges::min(standing_, {}, [&](const PlacedEvent* event) {
      const Occurrence& latest = event->tally->latest;
      return std::tuple(!latest.point.position.step, sort_key(position_of(*event, latest)),
                        !latest.after.known(), sort_key(latest.after),
                        event->placed->log->name_order, latest.point.line);
    });
  }

  // An event that gives a step but no epoch is in the epoch of the record before it.
  [[nodiscard]] Position position_of(const PlacedEvent& event, const Occurrence& occurrence) const {
    Position position = occurrence.point.position;
    if (!position.step || position.epoch) return position;
    Position before = occurrence.after;
    if (!before.known() && !evidence_.workers.empty() && event.good_after.value_or(0) == 0)
      before = evidence_.workers.front().last();
    if (before.step <= position.step) position.epoch = before.epoch;
    return position;
  }

  void set_onset(const PlacedEpisode& first, const Rule& rule) {
    const Episode& episode = first.episode;
    const SymptomRule::Nature& nature = evidence_.first_rule(episode).nature;
    const Position& position = episode.first.position;
    Onset& onset = attempt_.onset.emplace(
        Onset{first.placed->cite(episode.first, episode.text), nature.evidence, episode.values});
    onset.step_from_progress_bar = episode.step_from_bar;
    attempt_.onset_segment = first.placed->id;
    attempt_.spread = find_spread(evidence_, episodes_, position);
    attempt_.last_finite = last_finite_before(position, evidence_, episodes_, first.good_before);
    estimate_step(onset);
    rule_ = &rule;
    summary_ = fmt::format("{} at {}",
                           episode.in_running_mean ? "a running mean is not finite" : nature.text,
                           position_text(position, evidence_.step_word()));
  }

  void set_onset(const PlacedEvent& event, const Occurrence& occurrence) {
    rule_ = &rule_of_event(rules_, *event.tally);
    Onset& onset = attempt_.onset.emplace(
        Onset{event.placed->cite(occurrence.point, occurrence.text), Evidence::kMessage});
    onset.position = position_of(event, occurrence);
    if (const SymptomRule* reporter = rules_.symptom_rule(event.tally->name)) {
      onset.evidence = reporter->nature.evidence;
      onset.values = occurrence.summary;
    }
    attempt_.onset_segment = event.placed->id;
    attempt_.spread = find_spread(evidence_, episodes_, {});
    if (onset.position.step)
      attempt_.last_finite = last_finite_before(onset.position, evidence_, episodes_, std::nullopt);
    summary_ =
        occurrence.summary.empty() ? "the trainer reported a non-finite value" : occurrence.summary;
  }

  // The median of the workers' estimates.
  void estimate_step(Onset& onset) const {
    std::vector<double> steps;
    for (const PlacedEpisode* each : episodes_) {
      if (each != nullptr && each->episode.estimated_step &&
          each->episode.first.position == onset.position) {
        steps.push_back(*each->episode.estimated_step);
      }
    }
    if (steps.empty() || evidence_.source == nullptr) return;
    std::ranges::sort(steps);
    onset.estimated_step =
        std::llround((steps[steps.size() / 2] + steps[(steps.size() - 1) / 2]) / 2);
    const std::string& mean = evidence_.source->decaying_metric;
    onset.estimated_from = mean.substr(0, mean.find('/'));
  }

  void describe() {
    const Spread& spread = attempt_.spread;
    for (const WorkerState& worker : attempt_.workers) {
      const bool origin = worker.rank
                              ? std::ranges::binary_search(spread.origin_ranks, *worker.rank)
                              : std::ranges::count(spread.origin_workers, worker.label) > 0;
      if (origin && !worker.host.empty()) hosts_.push_back(worker.host);
    }
    if (!hosts_.empty() && std::ranges::count(hosts_, hosts_.front()) == std::ssize(hosts_))
      attempt_.onset->host = hosts_.front();
    const bool diverged = attempt_.status == Status::kDiverged;
    attempt_.findings.push_back(
        {.rule = rule_->name,
         .severity = diverged ? Severity::kCritical : Severity::kWarning,
         .summary = diverged ? summary_ : summary_ + ", and training recovered",
         .where = attempt_.onset,
         .alerts = alerts_});
    if (spread.kind == SpreadKind::kUnknown) return;
    attempt_.findings.push_back(
        {.rule = "spread", .summary = spread_text(attempt_, evidence_.step_word())});
  }

  const AttemptEvidence& evidence_;
  const Rules& rules_;
  Attempt& attempt_;
  EpisodeByWorker episodes_;
  std::vector<const PlacedEvent*> standing_;  // Training has not been seen to go on after these.
  std::vector<const PlacedEvent*> passed_;
  std::vector<std::string> hosts_;
  const Rule* rule_ = nullptr;
  std::string summary_;
  bool alerts_ = false;
};

}  // namespace

void find_onset(const AttemptEvidence& evidence, Attempt& attempt) {
  OnsetFinder(evidence, attempt).run();
}

}  // namespace nanwatch
