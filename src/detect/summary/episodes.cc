#include "detect/summary/episodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kValuesQuoted = 2;
// A rule needs a few records before it can see anything.
constexpr std::int64_t kLeadingRecords = 3;

std::string quote_values(const Record& record, std::size_t first) {
  const auto& metrics = record.layout->metrics;
  std::string text = fmt::format("{}={}", metrics[first].name, number_text(record.values[first]));
  std::size_t quoted = 1;
  for (std::size_t index = 0; index < metrics.size() && quoted < kValuesQuoted; ++index) {
    const Role role = metrics[index].role;
    if (index == first || std::isfinite(record.values[index]) ||
        (role != metrics[first].role && role != Role::kGradNorm))
      continue;
    text += fmt::format(" {}={}", metrics[index].name, number_text(record.values[index]));
    ++quoted;
  }
  return text;
}

Episode begin_episode(const ShownSymptom& shown, const Observation& seen) {
  const Sample& sample = seen.sample;
  const Record& record = sample.record;
  const auto metric = shown.symptom.metric;
  Episode episode{
      .track = shown.rule->track,
      .first_rule = shown.rule->name,
      .first = point_of(record, metric),
      .text = quoted_text(record),
      .values = metric ? quote_values(record, *metric) : std::string(shown.rule->nature.text),
      .step_from_bar = record.step_from_bar,
      .last = record.position,
      .main_loss_is_fine = true,
      .starts_at = sample.before.records};
  // The primary loss is what tells one kind of record from another.
  episode.awaits_metric = metric && metric == sample.layout.primary;
  episode.metric_was_finite = episode.awaits_metric && sample.losses.first;
  seen.place(episode);
  shown.rule->describe(sample, episode);
  return episode;
}

// Whether all that is wrong with the record is a second loss.
bool has_fine_main_loss(const Observation& seen) {
  return std::isfinite(seen.sample.loss.value_or(NAN)) &&
         std::ranges::all_of(seen.symptoms, [&](const ShownSymptom& shown) {
           return shown.symptom.metric && shown.symptom.metric == seen.sample.bad_loss;
         });
}

// srun holds a bar back until its buffer is full. That is too late to give a record its step, but
// still shows about how many lie between two records.
std::int64_t steps_by_bar(const Sample& sample) {
  const Levels& levels = sample.before.levels;
  if (sample.record.position.step || !levels.bar_at_record) return 1;
  return std::max<std::int64_t>(1, *levels.bar - *levels.bar_at_record);
}

void extend(Episode& episode, const Observation& seen, const Rules& rules) {
  const Position& position = seen.sample.record.position;
  // Other processes' or other losses' records may have come since the episode's last one.
  const std::int64_t window = std::max(seen.sample.window.value_or(steps_by_bar(seen.sample)),
                                       steps_between(episode.last, position).value_or(0));
  // The steps before an episode's first record may all have been good.
  episode.length.steps += episode.length.records++ == 0 ? 1 : window;
  episode.last = position;
  episode.main_loss_is_fine = episode.main_loss_is_fine && has_fine_main_loss(seen);
  episode.records_without = 0;
  for (SymptomTally& tally : episode.symptoms) {
    const auto is_its = [&](const ShownSymptom& shown) { return shown.rule->name == tally.rule; };
    if (std::ranges::none_of(seen.symptoms, is_its)) tally.latest = {};
  }
  for (const auto& [rule, symptom] : seen.symptoms) {
    if (rule->track != episode.track) continue;
    SymptomTally& tally = episode.tally_for_adding(rule->name);
    tally.latest.steps += tally.latest.records++ > 0 || rule->nature.covers_window ? window : 1;
    if (tally.latest.records == episode.length.records) tally.opening = tally.latest;
    tally.fired = tally.fired || rule->fires_after(tally.latest);
  }
  fire_pairs(episode, rules);
}

// Grows whenever a rule fires or is confirmed.
std::ptrdiff_t milestones_of(const Episode& episode, const Rules& rules) {
  return std::ranges::count_if(episode.symptoms, &SymptomTally::fired) +
         std::ranges::count_if(rules.diverging,
                               [&](const SymptomRule* rule) { return rule->confirms(episode); });
}

bool has_metric(const Record& record, std::string_view name) {
  return std::ranges::count(record.layout->metrics, name, &Metric::name) > 0;
}

}  // namespace

void fire_pairs(Episode& episode, const Rules& rules) {
  const auto shows = [&](std::string_view rule) {
    const SymptomTally* tally = episode.tally(rule);
    return tally != nullptr && tally->latest.records > 0;
  };
  for (const SymptomRule* rule : rules.diverging) {
    const std::string_view other = rule->nature.fires_with;
    if (other.empty() || !shows(rule->name) || !shows(other)) continue;
    episode.tally_for_adding(rule->name).fired = episode.tally_for_adding(other).fired = true;
  }
}

const Episode* Episodes::on_track(std::string_view track) const {
  const auto found = std::ranges::find(open, track, &Episode::track);
  return found == open.end() ? nullptr : &*found;
}

[[gnu::noinline]] bool Episodes::add(const Observation& seen, const Rules& rules) {
  bool changed = false;
  for (const std::string& track : rules.tracks) changed = follow(track, seen, rules) || changed;
  if (recovered || bad() != nullptr || seen.sample.all_finite) return changed;
  for (const auto& rule : rules.all) {
    const auto* symptom_rule =
        rule->enabled ? dynamic_cast<const SymptomRule*>(rule.get()) : nullptr;
    const auto past =
        symptom_rule != nullptr ? symptom_rule->observe_past(seen.sample) : std::nullopt;
    if (!past) continue;
    recovered = begin_episode({symptom_rule, *past}, seen);
    recovered->tally_for_adding(rule->name).fired = true;
    recovered->ended_at = recovered->starts_at;
    return true;
  }
  return changed;
}

bool Episodes::follow(const std::string& track, const Observation& seen, const Rules& rules) {
  const auto shown = std::ranges::find(
      seen.symptoms, track, [](const ShownSymptom& each) -> auto& { return each.rule->track; });
  auto episode = std::ranges::find(open, track, &Episode::track);
  const bool is_open = episode != open.end();
  if (shown == seen.symptoms.end()) return is_open && end(episode, seen);
  const Position& position = seen.sample.record.position;
  if (!seen.advances && (!track.empty() || (is_open && !is_before(episode->last, position))))
    return false;
  if (!is_open) episode = open.insert(episode, begin_episode(*shown, seen));
  const auto before = milestones_of(*episode, rules);
  extend(*episode, seen, rules);
  return milestones_of(*episode, rules) != before;
}

// The record has none of the episode's symptoms, which ends it unless the record cannot tell.
bool Episodes::end(std::vector<Episode>::iterator episode, const Observation& seen) {
  const Sample& sample = seen.sample;
  if (seen.says_nothing) return false;
  if (episode->awaits_metric && !has_metric(sample.record, episode->first.metric)) {
    const auto patience =
        episode->metric_was_finite ? kPatienceWithKnownMetric : kPatienceWithNewMetric;
    if (++episode->records_without <= patience)
      return episode->records_without == 1 && episode->length.records == 1;
  } else {
    // In a shared stream, the process in trouble may have yet to log this step.
    const bool may_lag = seen.shared && episode->last == sample.before.last;
    // An explosion or a freeze that runs into a NaN was its precursor.
    const bool runs_into_nan = !seen.symptoms.empty() &&
                               seen.symptoms.front().rule->track.empty() &&
                               !std::isnormal(sample.loss.value_or(0));
    if (!seen.advances || (episode->track.empty() ? may_lag : runs_into_nan)) return false;
  }
  episode->ended_at = sample.before.records;
  const bool mattered = episode->fired();
  if (mattered && !recovered) {
    recovered = std::move(*episode);
  } else if (episode->starts_at - episode->quiet_before <= kLeadingRecords) {
    leading.push_back(std::move(*episode));
  }
  open.erase(episode);
  return mattered;
}

}  // namespace nanwatch
