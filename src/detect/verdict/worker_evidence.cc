#include "detect/verdict/worker_evidence.h"

#include <algorithm>
#include <utility>

namespace nanwatch {
namespace {

// Adds the symptoms of `part`, which comes `gap` steps after the last record of `whole`.
void join_symptoms(Episode& whole, const Episode& part, std::int64_t gap, const Rules& rules) {
  for (SymptomTally& own : whole.symptoms) {
    if (part.tally(own.rule) == nullptr) own.latest = {};
  }
  for (const SymptomTally& tally : part.symptoms) {
    SymptomTally& own = whole.tally_for_adding(tally.rule);
    const SymptomRule* rule = rules.symptom_rule(tally.rule);
    const Streak before = std::exchange(own.latest, tally.latest);
    own.fired = own.fired || tally.fired;
    if (rule == nullptr || before.records == 0 || tally.opening.records == 0) continue;
    const bool has_gap = rule->nature.covers_window && part.starts_at > 0;
    const Streak across{before.records + tally.opening.records,
                        before.steps + tally.opening.steps + (has_gap ? 0 : gap - 1)};
    own.fired = own.fired || rule->fires_after(across);
    if (tally.opening.records == part.length.records) own.latest = across;
  }
}

// Makes `part` the rest of `whole`, to which it adds `added` records.
void join_episodes(Episode& whole, const Episode& part, std::int64_t added, const Rules& rules) {
  if (added == part.length.records) {
    join_symptoms(
        whole, part,
        std::max<std::int64_t>(1, steps_between(whole.last, part.first.position).value_or(1)),
        rules);
  } else {
    for (const SymptomTally& tally : part.symptoms) {
      SymptomTally& own = whole.tally_for_adding(tally.rule);
      own.fired = own.fired || tally.fired;
      if (tally.latest.records > own.latest.records) own.latest = tally.latest;
    }
  }
  fire_pairs(whole, rules);
  whole.main_loss_is_fine = whole.main_loss_is_fine && part.main_loss_is_fine;
  if (added <= 0) return;
  whole.length.records += added;
  whole.length.steps += steps_between(whole.last, part.last).value_or(added);
  whole.last = part.last;
  whole.records_without = part.records_without;
}

class SegmentFolder {
 public:
  SegmentFolder(WorkerEvidence& worker, const Rules& rules) : worker_(worker), rules_(rules) {}

  void add(const PlacedSegment& placed) {
    const Segment& segment = *placed.segment;
    const Episodes& own = segment.episodes;
    const bool is_last = &placed == &worker_.history->segments.back();
    distorted_ = recovered_here_ = false;
    bad_until_ = 0;
    if (previous_ != nullptr || !own.open.empty() || own.recovered) {
      for (const std::string& track : rules_.tracks) follow(track, placed);
    }
    const PlacedEpisode* bad = worker_.open_on("");
    // A segment takes for good what it cannot tell from the rest of an episode.
    const bool misjudged = bad != nullptr && (bad->placed != &placed || !bad->episode.good_before);
    if (segment.bounds.last_good && !misjudged) worker_.last_good = &placed;
    if (is_last) return end_lone_warnings();
    Levels levels = segment.levels;
    for (LossLevels& losses : levels.losses) {
      if (distorted_) losses.usual = {};
    }
    levels_.append(levels);
    previous_ = &placed;
  }

 private:
  // The segment's episodes on the track, with those that it missed and without those that it
  // imagined.
  std::vector<Episode> parts_of(const std::string& track, const PlacedSegment& placed,
                                const Episode* open) {
    const Segment& segment = *placed.segment;
    std::vector<Episode> parts;
    const auto take = [&](const Episode& episode) {
      if (episode.track == track && rules_.symptom_rule(episode.first_rule) != nullptr)
        parts.push_back(episode);
    };
    std::ranges::for_each(segment.episodes.leading, take);
    if (segment.episodes.recovered) take(*segment.episodes.recovered);
    std::ranges::for_each(segment.episodes.open, take);
    if (previous_ != nullptr && !placed.repeats_until) {
      const Continuation at{levels_,
                            previous_->bounds().last.position,
                            open,
                            segment.levels,
                            segment.rule_states,
                            segment.fingerprint.count,
                            segment.bounds.first,
                            segment.bounds.last.position};
      std::erase_if(parts, [&](const Episode& episode) {
        return rules_.symptom_rule(episode.first_rule)->excuses(at, episode);
      });
      for (const SymptomRule* rule : rules_.diverging) {
        auto missed =
            rule->track == track && segment.may_continue_another() ? rule->join(at) : std::nullopt;
        if (!missed) continue;
        distorted_ = distorted_ || rule->nature.is_outlier;
        missed->drawn_before = missed->starts_at;
        parts.push_back(std::move(*missed));
      }
    }
    std::ranges::stable_sort(parts, {}, [&](const Episode& episode) {
      return std::pair(episode.starts_at, rules_.priority(episode.first_rule));
    });
    return parts;
  }

  void follow(const std::string& track, const PlacedSegment& placed) {
    const Segment& segment = *placed.segment;
    std::optional<PlacedEpisode> current;
    const auto carried = std::ranges::find(
        worker_.open, track, [](const PlacedEpisode& each) -> auto& { return each.episode.track; });
    if (carried != worker_.open.end()) {
      current = std::move(*carried);
      worker_.open.erase(carried);
      const Episode& episode = current->episode;
      const bool metric_absent = episode.awaits_metric && episode.metric_was_finite &&
                                 !segment.levels.of(episode.first.metric).latest &&
                                 segment.fingerprint.count <= kPatienceWithKnownMetric;
      // The first record that could end it does so, unless that is part of it.
      current->episode.ended_at =
          segment.counts.good == 0 || metric_absent ? std::nullopt : std::optional(bad_until_);
    }
    std::int64_t counted = 0;  // Of the segment's records, those up to here are in `current`.
    for (Episode& part : parts_of(track, placed, current ? &current->episode : nullptr)) {
      const std::int64_t part_end = part.starts_at + part.length.records;
      const auto ended_at = part.ended_at;
      if (current && belongs(current->episode, part, placed)) {
        Episode& whole = current->episode;
        const std::int64_t added =
            placed.repeats_until
                ? std::min(part.length.records, segment.fingerprint.count_after(whole.last))
                : part_end - std::max(counted, part.starts_at);
        join_episodes(whole, part, added, rules_);
        if (part_end > counted || !ended_at) whole.ended_at = ended_at;
      } else {
        if (current) end(std::move(*current));
        current = place(std::move(part), placed);
      }
      counted = std::max(counted, part_end);
      const bool from_the_start = current->placed != &placed || current->episode.starts_at == 0;
      if (track.empty() && from_the_start) bad_until_ = current->episode.ended_at.value_or(0);
    }
    if (current && current->episode.ended_at) end(std::move(*std::exchange(current, std::nullopt)));
    if (current) worker_.open.push_back(std::move(*current));
  }

  static bool belongs(const Episode& whole, const Episode& part, const PlacedSegment& placed) {
    if (part.length.records == 0) return false;  // It was over before its record.
    if (!whole.ended_at || part.starts_at - part.quiet_before <= *whole.ended_at) return true;
    const bool metric_still_bad = whole.awaits_metric && whole.metric_was_finite &&
                                  part.first.metric == whole.first.metric &&
                                  !part.metric_was_finite;
    return metric_still_bad ||
           (placed.repeats_until && is_at_or_before(part.first.position, whole.last));
  }

  [[nodiscard]] PlacedEpisode place(Episode episode, const PlacedSegment& placed) const {
    const bool was_finite = episode.metric_was_finite;
    episode.metric_was_finite =
        was_finite || (episode.awaits_metric && levels_.of(episode.first.metric).first);
    std::optional<Citation> good_before;
    if (episode.good_before) {
      good_before = placed.cite(*episode.good_before);
    } else if (worker_.last_good != nullptr) {
      good_before = worker_.last_good->cite(*worker_.last_good->bounds().last_good);
    }
    return {&placed, std::move(episode), std::move(good_before)};
  }

  void end(PlacedEpisode ended) {
    if (!ended.episode.fired()) return;
    const std::int64_t at = ended.episode.ended_at.value_or(INT64_MAX);
    if (worker_.recovered && !(recovered_here_ && at < worker_.recovered->episode.ended_at)) return;
    ended.episode.ended_at = at;
    worker_.recovered = std::move(ended);
    recovered_here_ = true;
  }

  // One bad value of a metric that has not been seen before or since was a warning, not a loss.
  void end_lone_warnings() {
    const auto lone = std::ranges::find_if(worker_.open, [](const PlacedEpisode& each) {
      const Episode& episode = each.episode;
      return episode.length.records == 1 && episode.records_without > 0 &&
             !episode.metric_was_finite;
    });
    if (lone == worker_.open.end()) return;
    end(std::move(*lone));
    worker_.open.erase(lone);
  }

  WorkerEvidence& worker_;
  const Rules& rules_;
  const PlacedSegment* previous_ = nullptr;
  Levels levels_;  // Up to the end of `previous_`.
  std::int64_t bad_until_ =
      0;  // Records that this segment starts with, which end no other track's episode.
  bool recovered_here_ = false;  // The first episode to end did so in this segment.
  bool distorted_ = false;       // This segment has taken bad losses for usual ones.
};

}  // namespace

WorkerEvidence::WorkerEvidence(const WorkerHistory& of, const Rules& rules) : history(&of) {
  SegmentFolder folder(*this, rules);
  for (const PlacedSegment& placed : of.segments) folder.add(placed);
}

const PlacedEpisode* WorkerEvidence::open_on(std::string_view track) const {
  const auto found = std::ranges::find(
      open, track,
      [](const PlacedEpisode& each) -> std::string_view { return each.episode.track; });
  return found == open.end() ? nullptr : &*found;
}

}  // namespace nanwatch
