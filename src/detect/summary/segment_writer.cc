#include "detect/summary/segment_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "detect/rules/list.h"
#include "util/short_text.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kSavesKept = 256;
constexpr std::ptrdiff_t kVariantsKept = 64;  // Of one name of failure message.
constexpr std::size_t kMaxPathBytes = 4096;
constexpr std::optional<std::size_t> kNoMetric;

// As `point = point_of(record, metric)`, without making a string for every record.
[[gnu::always_inline]] inline void assign(LogPoint& point, const Record& record,
                                          const std::optional<std::size_t>& metric) {
  point.line = record.line;
  point.position = record.position;
  point.time = record.time;
  point.value.reset();
  if (metric) point.value = record.values[*metric];
  if (!same_text(point.metric, record.metric(metric))) point.metric = record.metric(metric);
}

Occurrence occurrence_of(const Event& event) {
  const auto brief = [](std::string_view text) { return shortened(text, kMaxQuotedBytes); };
  return {.point = {event.line, event.position, event.time, brief(event.metric), event.value},
          .text = quoted_text(event),
          .summary = std::string(event.summary),
          .tensor = brief(event.tensor),
          .path = brief(event.path),
          .named_rank = event.named_rank,
          .named_host = brief(event.named_host)};
}

}  // namespace

bool SegmentWriter::add_training_record(const Record& record, std::uint64_t hash) {
  SegmentBounds& bounds = segment_.bounds;
  const Sample::Before before = before_record();
  const Sample sample(record, before);
  const bool is_first = !segment_.has_records();
  Symptoms symptoms;
  if (!rules_.demoted.empty()) warn_of_demoted(sample);
  show_training_record(rules_, sample, segment_.may_continue_another(), segment_.rule_states,
                       symptoms, warnings_);

  const bool advances = is_first || !segment_.worker.shared || !record.position.step ||
                        is_before(bounds.last.position, record.position);
  const bool says_nothing = symptoms.empty() && !sample.loss &&
                            !sample.layout.first(Role::kGradNorm) &&
                            !(sample.judged_by_mean && sample.layout.first(Role::kRunningMean));
  if (!symptoms.empty() || !sample.all_finite || !segment_.episodes.open.empty()) {
    changed_ =
        segment_.episodes.add({sample, symptoms, advances, segment_.worker.shared, says_nothing,
                               [&](Episode& episode) { place(record, episode); }},
                              rules_);
  }
  const bool bad = segment_.episodes.bad() != nullptr;
  const bool good = advances && !bad && !says_nothing;
  if (sample.loss || bad) segment_.sparkline.add(sample.loss.value_or(NAN));
  add_to_levels(sample, symptoms);
  if (!warnings_.empty()) take_warnings(record, bounds.last.position);

  for (auto save = segment_.saves.rbegin(); save != segment_.saves.rend() && !save->before.known();
       ++save) {
    save->before = record.position;
  }
  const auto& loss_index = sample.loss ? sample.layout.primary : kNoMetric;
  if (is_first) bounds.first = point_of(record, loss_index);
  // Totals seldom change, and looking for them in every record would be slow.
  if (is_power_of_two(segment_.fingerprint.count + 1)) bounds.planned_end = planned_end(record);
  const Position& last = bounds.last.position;
  if (record.position.epoch > last.epoch && record.position.step &&
      record.position.step < last.step)
    bounds.epoch_length = std::max(bounds.epoch_length, last.step);
  if (advances) assign(bounds.last, record, kNoMetric);
  RecordCounts& counts = segment_.counts;
  // Taking the warnings may have shown that a loss of 0 was not good after all.
  if (good && segment_.episodes.bad() == nullptr) {
    if (!bounds.last_good) bounds.last_good.emplace();
    assign(*bounds.last_good, record, loss_index);
    // The first good record after an event can turn the verdict.
    changed_ = changed_ || std::ranges::any_of(segment_.events, [&](const EventTally& each) {
                 return each.latest.good_records == counts.good;
               });
    ++counts.good;
  }
  counts.quiet = says_nothing ? counts.quiet + 1 : 0;
  if (sample.bad_loss) ++counts.nonfinite;
  if (sample.layout.kind == RecordKind::kTrain) ++counts.training;
  segment_.fingerprint.add(record.position, hash, segment_.levels.loss.value_or(0));
  return changed_ || is_first;
}

[[gnu::noinline]] bool SegmentWriter::add_side_record(const Record& record) {
  const Sample::Before before = before_record();
  const Sample sample(record, before);
  show_side_record(rules_, sample, segment_.rule_states, warnings_);
  take_warnings(record, segment_.bounds.last.position);
  return changed_;
}

bool SegmentWriter::add_event(const Event& event, const Position& after,
                              const std::optional<WallTime>& seen) {
  show_event(rules_, event, segment_.levels, warnings_);
  if (!warnings_.empty()) take_warnings(event, after);
  if (event.loss_scale) segment_.levels.loss_scale = event.loss_scale;
  if (event.sign != nullptr) return add_sign(event, after, seen) || changed_;
  switch (event.kind) {
    case EventKind::kSave:
      if (segment_.saves.size() == kSavesKept) segment_.saves.erase(segment_.saves.begin());
      segment_.saves.push_back({.path = std::string(event.path.substr(0, kMaxPathBytes)),
                                .named = event.position,
                                .after = after,
                                .line = event.line,
                                .time = event.time});
      return changed_;
    case EventKind::kIdentity:
    case EventKind::kSetting:
      if (event.probe != nullptr) {
        segment_.probe = *event.probe;
        return true;
      }
      if (event.log_interval) segment_.settings.log_interval = event.log_interval;
      if (!event.directory.empty()) segment_.settings.working_directory = event.directory;
      if (!event.path.empty()) segment_.settings.checkpoint_folder = event.path;
      return changed_;
    case EventKind::kProgress:
      if (event.position.step) segment_.levels.bar = event.position.step;
      return changed_;
    case EventKind::kBusy:
      return changed_;
    default:
      break;
  }
  if (event.kind == EventKind::kSkip) ++segment_.levels.skips;
  if (event.kind == EventKind::kClue && event.summary.empty()) return changed_;
  const bool kept =
      tally({std::string(event.name), event.source == nullptr ? "" : event.source->name, event.kind,
             event.traits},
            after, [&] { return occurrence_of(event); });
  return changed_ || (kept && event.kind != EventKind::kClue && event.kind != EventKind::kSkip);
}

// Past the limit, what training has outlived makes room, and otherwise the first ones stay.
[[gnu::noinline]] bool SegmentWriter::add_sign(const Event& event, const Position& after,
                                               std::optional<WallTime> seen) {
  EventTally key{std::string(event.name), event.source == nullptr ? "" : event.source->name,
                 event.kind, event.traits,
                 is_ending(event.kind) || event.summary.empty() ? variant_of(event) : 0};
  key.last_line = event.line;
  auto& events = segment_.events;
  const auto has_name = [&](const EventTally& known) { return known.name == key.name; };
  const bool is_new = std::ranges::none_of(events, [&](const EventTally& known) {
    return has_name(known) && known.variant == key.variant;
  });
  if (is_new && std::ranges::count_if(events, has_name) >= kVariantsKept) {
    const auto old = std::ranges::find_if(events, [&](const EventTally& known) {
      return has_name(known) && known.latest.after != after;
    });
    if (old == events.end()) {
      key.variant = 0;
    } else {
      events.erase(old);
    }
  }
  return tally(std::move(key), after, [&] {
    Occurrence occurrence = occurrence_of(event);
    occurrence.failure = failure_detail_of(event, seen);
    return occurrence;
  });
}

Sample::Before SegmentWriter::before_record() const {
  return {segment_.levels, segment_.episodes.open, segment_.fingerprint.count,
          segment_.bounds.first.position, segment_.bounds.last.position};
}

// The symptom of a rule that is not critical is reported, and otherwise treated as absent.
[[gnu::noinline]] void SegmentWriter::warn_of_demoted(const Sample& sample) {
  for (const SymptomRule* rule : rules_.demoted) {
    const auto symptom = rule->observe(sample);
    if (!segment_.rule_states.has_lasted(rule->name, symptom.has_value(), rule->records)) continue;
    warnings_.push_back(
        {.name = rule->name,
         .point = point_of(sample.record, symptom->metric),
         .summary = fmt::format("{} for {} up to {}", rule->nature.text,
                                counted(std::llround(rule->records), "record"),
                                position_text(sample.record.position, sample.source.step_word))});
  }
}

void SegmentWriter::place(const Record& record, Episode& episode) const {
  episode.quiet_before = segment_.counts.quiet;
  episode.drawn_before = segment_.sparkline.count();
  episode.good_before = segment_.bounds.last_good;
  if (!episode.good_before || !record.position.step ||
      !is_at_or_before(record.position, episode.good_before->position))
    return;
  // The last good record is another process's, or another loss's, at this very step.
  const auto earlier = segment_.fingerprint.last_before(record.position);
  episode.good_before = earlier ? std::optional(LogPoint{.position = *earlier}) : std::nullopt;
}

void SegmentWriter::add_to_levels(const Sample& sample, const Symptoms& symptoms) {
  Levels& levels = segment_.levels;
  if (const auto& loss = sample.loss) {
    LossLevels& losses = levels.for_adding(sample.record.metric(sample.layout.primary));
    losses.add(*loss);
    losses.last_step = sample.record.position.step;
    const Episode* bad = segment_.episodes.bad();
    if (*loss <= 0 && (bad == nullptr || !bad->fired())) ++losses.not_positive;
    const bool is_outlier = std::ranges::any_of(
        symptoms, [](const ShownSymptom& shown) { return shown.rule->nature.is_outlier; });
    if (std::isfinite(*loss) && *loss > 0 && !is_outlier) losses.usual.add(*loss);
    levels.loss = loss;
  }
  const auto take = [&](const std::optional<std::size_t>& index, std::optional<double>& level) {
    if (index) level = sample.record.values[*index];
    return index.has_value();
  };
  const Layout& layout = sample.layout;
  if (take(layout.first(Role::kGradNorm), levels.grad_norm) && std::isfinite(*levels.grad_norm) &&
      *levels.grad_norm > 0)
    levels.grad_norms.add(*levels.grad_norm);
  take(layout.first(Role::kLossScale), levels.loss_scale);
  take(layout.first(Role::kLearningRate), levels.learning_rate);
  if (!take(layout.decaying, levels.decaying_mean)) levels.decaying_mean.reset();
  levels.skips = 0;
  levels.bar_at_record = levels.bar;
}

[[gnu::noinline]] void SegmentWriter::take_warnings(const Entry& entry, const Position& after) {
  for (Warning& warning : warnings_) {
    const bool own_source = entry.source != nullptr && !warning.of_any_source;
    const bool kept =
        tally({std::string(warning.name), own_source ? entry.source->name : "", warning.kind},
              after, [&] {
                return Occurrence{.point = std::move(warning.point),
                                  .text = quoted_text(entry),
                                  .summary = std::move(warning.summary)};
              });
    changed_ = changed_ || kept;
    if (warning.in_validation) bear_out_by_validation();
  }
}

void SegmentWriter::bear_out_by_validation() {
  SegmentBounds& bounds = segment_.bounds;
  auto& open = segment_.episodes.open;
  for (const SymptomRule* rule : rules_.diverging) {
    for (const LossLevels& losses : segment_.levels.losses) {
      const auto proof = rule->after_bad_validation(losses);
      if (proof == SymptomRule::Proof::kNothing) continue;
      auto episode = std::ranges::find(open, rule->track, &Episode::track);
      if (episode == open.end()) {
        if (proof != SymptomRule::Proof::kEveryRecord || !bounds.last_good ||
            segment_.levels.losses.size() > 1)
          continue;
        LogPoint first = bounds.first;
        first.metric = losses.metric;
        first.value = losses.first;
        episode = open.insert(episode, rule->episode_from(first, 0, segment_.fingerprint.count,
                                                          bounds.last.position));
        bounds.last_good.reset();
        segment_.counts.good = 0;
      }
      episode->tally_for_adding(rule->name).fired = changed_ = true;
    }
  }
}

[[gnu::noinline]] bool SegmentWriter::tally(EventTally key, const Position& after,
                                            const std::function<Occurrence()>& make) {
  auto& events = segment_.events;
  auto found = std::ranges::find_if(events, [&](const EventTally& known) {
    return known.name == key.name && known.kind == key.kind && known.source == key.source &&
           known.variant == key.variant && known.traits.raised == key.traits.raised;
  });
  const std::int64_t last_line = key.last_line;
  if (found == events.end()) found = events.insert(found, std::move(key));
  found->last_line = last_line;
  const std::int64_t good = segment_.counts.good;
  if (found->count++ > 0) {
    const Occurrence& latest = found->latest;
    // A dead run repeats itself for hours, which must not displace what led up to its death.
    const Episode* bad = segment_.episodes.bad();
    const bool aftermath = bad != nullptr && bad->fired() && !is_ending(found->kind) &&
                           latest.good_records + 3 >= good;
    if (aftermath || (latest.after == after && latest.good_records == good)) return false;
  }
  found->latest = make();
  found->latest.after = after;
  found->latest.good_records = good;
  if (found->count == 1) found->first = found->latest;
  return true;
}

}  // namespace nanwatch
