#include "detect/verdict/response.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <iterator>
#include <sstream>

#include "detect/rules/nan_onset.h"
#include "detect/rules/stall.h"

namespace nanwatch {
namespace {

// Whether the main loss may be sound for all that.
bool may_be_harmless(const AttemptEvidence& evidence, const WorkerEvidence& worker,
                     const Episode& episode, const Attempt& attempt) {
  // One bad batch spoils a mean for long.
  if (episode.in_running_mean || episode.main_loss_is_fine) return true;
  const bool other_loss_goes_on =
      episode.awaits_metric &&
      std::ranges::any_of(worker.history->back().levels.losses, [&](const LossLevels& losses) {
        return losses.metric != episode.first.metric &&
               std::isfinite(losses.latest.value_or(NAN)) &&
               losses.last_step > episode.first.position.step;
      });
  // A loss that was never finite may never have been set.
  const bool never_set = !attempt.last_finite && episode.awaits_metric &&
                         evidence.source != nullptr &&
                         evidence.source->may_be_unset(episode.first.metric);
  return other_loss_goes_on || never_set;
}

// "loss", "train/loss" or "Total Loss", but not "aux_loss", which may be unused.
bool is_plain_loss(std::string name) {
  constexpr std::array<std::string_view, 8> kWords = {"loss",  "losses", "train", "training",
                                                      "total", "batch",  "step",  "avg"};
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalpha(byte) != 0 ? static_cast<char>(std::tolower(byte)) : ' ';
  }
  std::istringstream words(name);
  return std::all_of(std::istream_iterator<std::string>(words), {},
                     [&](const std::string& word) { return std::ranges::count(kWords, word) > 0; });
}

Duration stall_time(const AttemptEvidence& evidence) {
  const auto& stall = dynamic_cast<const Stall&>(*evidence.rules.find(Stall::kName));
  Duration longest{};
  for (const PlacedSegment* placed : evidence.segments) {
    const Segment& segment = *placed->segment;
    longest = std::max(longest, stall.allowance(segment.pace, segment.fingerprint.count));
  }
  return longest;
}

}  // namespace

const Rule& rule_of_event(const Rules& rules, const EventTally& tally) {
  const Rule* own = rules.symptom_rule(tally.name);
  return own != nullptr ? *own : rules.trainer_message();
}

bool decide_response(const AttemptEvidence& evidence, const EpisodeByWorker& episodes,
                     const std::vector<const PlacedEvent*>& events, Attempt& attempt) {
  bool alerts = false;
  const auto count_in = [&](const Rule& rule, bool confirmed) {
    attempt.confirmed = attempt.confirmed || confirmed;
    attempt.wants_scan = attempt.wants_scan || rule.scan;
    alerts = alerts || rule.alert;
    return confirmed && rule.stop;
  };
  bool doubtful = false;
  for (std::size_t index = 0; index < episodes.size(); ++index) {
    if (episodes[index] == nullptr) continue;
    const Episode& episode = episodes[index]->episode;
    doubtful = doubtful || may_be_harmless(evidence, evidence.workers[index], episode, attempt);
    for (const SymptomTally& tally : episode.symptoms) {
      const SymptomRule* rule = tally.fired ? evidence.rules.symptom_rule(tally.rule) : nullptr;
      if (rule == nullptr) continue;
      const bool confirmed = rule->confirms(episode);
      const bool allowed = !rule->stop_needs_plain_loss ||
                           (attempt.last_finite && is_plain_loss(episode.first.metric));
      if (count_in(*rule, confirmed) && allowed) attempt.may_stop = true;
      if (confirmed && rule->name == NanOnset::kName) attempt.main_loss_is_nonfinite = true;
    }
  }
  bool fatal_message = false;
  for (const PlacedEvent* event : events) {
    const bool last_word =
        event->tally->kind == EventKind::kFatal && event->good_after.value_or(0) == 0;
    if (count_in(rule_of_event(evidence.rules, *event->tally), last_word)) fatal_message = true;
  }
  // What has been launched since is not the job that diverged.
  const bool relaunched = evidence.relaunch != nullptr;
  if (doubtful || relaunched) attempt.may_stop = attempt.main_loss_is_nonfinite = false;
  if (fatal_message && !relaunched) attempt.may_stop_after_silence = stall_time(evidence);
  return alerts;
}

}  // namespace nanwatch
