#include "detect/stretches.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "detect/notes.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using Track = Stretch::Track;

constexpr std::size_t kValuesQuoted = 2;

std::uint32_t signs_of_track(Track track) {
  if (track == Track::kFrozen) return bit_of(RuleId::kFrozenLoss);
  if (track == Track::kExploded) return bit_of(RuleId::kExplosion);
  return bit_of(RuleId::kFrozenLoss) - 1;
}

std::string quote_values(const Record& record, std::optional<std::size_t> first) {
  if (!first) return "";
  const auto& metrics = record.layout->metrics;
  std::string text = fmt::format("{}={}", metrics[*first].name, number_text(record.values[*first]));
  std::size_t quoted = 1;
  for (std::size_t index = 0; index < metrics.size() && quoted < kValuesQuoted; ++index) {
    const Role role = metrics[index].role;
    if (index == *first || std::isfinite(record.values[index]) ||
        (role != metrics[*first].role && role != Role::kGradNorm)) {
      continue;
    }
    text += fmt::format(" {}={}", metrics[index].name, number_text(record.values[index]));
    ++quoted;
  }
  return text;
}

Stretch open(Track track, RuleId sign, std::optional<std::size_t> metric, const Record& record,
             const Segment& segment) {
  Stretch stretch{.track = track,
                  .first = mark_of(record, metric),
                  .first_sign = sign,
                  .text = shortened(trimmed(record.text), kMaxQuotedBytes),
                  .values = quote_values(record, metric),
                  .step_from_bar = record.step_from_bar,
                  .outlined_before = segment.outline.count(),
                  .good_before = segment.last_good,
                  .last = record.position};
  if (stretch.values.empty()) stretch.values = sign_text(sign);
  if (sign == RuleId::kNanOnset && track == Track::kBad) {
    stretch.mean_is_finite = std::isfinite(record.value(record.layout->decaying).value_or(NAN));
    stretch.estimated_step = estimate_onset(record, segment);
    stretch.in_running_mean = record.layout->kind == RecordKind::kTrain && !record.layout->primary;
  }
  if (segment.shared && stretch.good_before && !(stretch.good_before->position < record.position)) {
    // The last good record is another process's, at this very step.
    const auto earlier = segment.footprint.last_before(record.position);
    stretch.good_before = earlier ? std::optional(Mark{.position = *earlier}) : std::nullopt;
  }
  return stretch;
}

void extend(Stretch& stretch, const Record& record, const Signs& signs, const Rules& rules) {
  // In a shared stream, another process's record may have been the first at this step.
  const std::int64_t window =
      std::max(signs.steps, steps_between(stretch.last, record.position).value_or(0));
  // The steps before a stretch's first record may all have been good.
  const std::int64_t steps = stretch.length.records == 0 ? 1 : window;
  stretch.length = {stretch.length.records + 1, stretch.length.steps + steps};
  stretch.last = record.position;
  for (std::size_t index = 0; index < kSigns; ++index) {
    const auto sign = static_cast<RuleId>(index);
    if ((signs_of_track(stretch.track) & bit_of(sign)) == 0) continue;
    Streak& streak = stretch.streaks[index];
    const bool whole_window = streak.records > 0 || sign == RuleId::kSkippedUpdates;
    streak = signs[sign] ? Streak{streak.records + 1, streak.steps + (whole_window ? window : 1)}
                         : Streak{};
    if (signs[sign] && static_cast<double>(streak.records) >= rules[sign].records &&
        static_cast<double>(streak.steps) >= rules[sign].steps) {
      stretch.fired |= bit_of(sign);
    }
  }
  // Either alone can be harmless. Together they are a NaN loss that the trainer has masked.
  if (stretch.track == Track::kBad && signs[RuleId::kZeroLoss] && signs[RuleId::kGradNorm]) {
    stretch.fired |= bit_of(RuleId::kZeroLoss) | bit_of(RuleId::kGradNorm);
  }
}

bool end(Segment& segment, std::vector<Stretch>::iterator stretch) {
  const bool mattered = stretch->fired != 0;
  if (mattered && segment.stretch(Track::kRecovered) == nullptr) {
    stretch->track = Track::kRecovered;
  } else {
    segment.stretches.erase(stretch);
  }
  return mattered;
}

bool follow(Track track, Segment& segment, const Record& record, const Signs& signs,
            const Rules& rules, bool advances) {
  std::uint32_t shown = 0;
  for (std::size_t sign = 0; sign < kSigns; ++sign) shown |= signs.shown[sign] ? 1U << sign : 0;
  auto stretch = std::ranges::find(segment.stretches, track, &Stretch::track);
  const bool is_open = stretch != segment.stretches.end();
  if ((shown & signs_of_track(track)) == 0) {
    // An explosion or a freeze that runs into a NaN has not ended; it was the precursor.
    const bool unseen = track != Track::kBad && ((shown & signs_of_track(Track::kBad)) != 0 &&
                                                 !std::isnormal(signs.loss.value_or(0)));
    // In a shared stream, the process in trouble may have yet to log this step.
    const bool awaited =
        is_open && segment.shared && track == Track::kBad && stretch->last == segment.last.position;
    return is_open && advances && !signs.says_nothing && !unseen && !awaited &&
           end(segment, stretch);
  }
  if (!advances && (track != Track::kBad || (is_open && !(stretch->last < record.position))))
    return false;
  if (!is_open) {
    const auto sign = static_cast<RuleId>(std::countr_zero(shown & signs_of_track(track)));
    stretch =
        segment.stretches.insert(stretch, open(track, sign, signs[sign]->metric, record, segment));
  }
  const std::pair before(stretch->fired, confirmed_by(*stretch, rules));
  extend(*stretch, record, signs, rules);
  return before != std::pair(stretch->fired, confirmed_by(*stretch, rules));
}

}  // namespace

bool track_stretches(Segment& segment, const Record& record, const Signs& signs, const Rules& rules,
                     bool advances) {
  bool news = false;
  for (const Track track : {Track::kBad, Track::kFrozen, Track::kExploded}) {
    news = follow(track, segment, record, signs, rules, advances) || news;
  }
  // A running mean that is bad beside a good batch holds a bad batch that was never logged.
  if (signs.bad_mean && !signs[RuleId::kNanOnset] && rules[RuleId::kNanOnset].enabled &&
      segment.stretch(Track::kRecovered) == nullptr && segment.stretch(Track::kBad) == nullptr) {
    segment.stretches.push_back(
        open(Track::kRecovered, RuleId::kNanOnset, signs.bad_mean, record, segment));
    segment.stretches.back().in_running_mean = true;
    segment.stretches.back().fired = bit_of(RuleId::kNanOnset);
    news = true;
  }
  return news;
}

bool bear_out_zero_loss(Segment& segment, const Rules& rules) {
  if (segment.loss != 0 || !rules[RuleId::kZeroLoss].critical()) return false;
  auto stretch = std::ranges::find(segment.stretches, Track::kBad, &Stretch::track);
  if (stretch == segment.stretches.end()) {
    if (segment.highest_loss != 0 || segment.lowest_loss != 0 || !segment.last_good) return false;
    Mark first = segment.first;
    first.metric = segment.last_good->metric;
    first.value = 0;
    stretch = segment.stretches.insert(
        stretch,
        {.first = first,
         .first_sign = RuleId::kZeroLoss,
         .values = first.metric + "=0",
         .last = segment.last.position,
         .length = {segment.footprint.count, steps_between(first.position, segment.last.position)
                                                 .value_or(segment.footprint.count)}});
    segment.last_good.reset();
    segment.good_records = 0;
  }
  stretch->fired |= bit_of(RuleId::kZeroLoss);
  return true;
}

std::uint32_t confirmed_by(const Stretch& stretch, const Rules& rules) {
  const double epochs = stretch.last.epoch.value_or(0) - stretch.first.position.epoch.value_or(0);
  std::uint32_t confirmed = 0;
  for (std::size_t sign = 0; sign < kSigns; ++sign) {
    const Rule& rule = rules.built_in[sign];
    if (static_cast<double>(stretch.length.records) >= rule.confirm_records &&
        static_cast<double>(stretch.length.steps) >= rule.confirm_steps &&
        (epochs >= rule.confirm_epochs || !stretch.last.epoch)) {
      confirmed |= 1U << sign;
    }
  }
  return confirmed & stretch.fired;
}

std::string_view sign_text(RuleId sign) {
  constexpr std::array<std::string_view, kSigns> kTexts = {
      "the loss is not finite",   "the gradient norm is not finite",      "the loss is missing",
      "the loss is exactly 0",    "the loss scale has collapsed",         "every update is skipped",
      "the loss does not change", "the loss is far above its usual level"};
  return kTexts.at(static_cast<std::size_t>(sign));
}

Evidence evidence_of(RuleId sign) {
  constexpr std::array<Evidence, kSigns> kEvidence = {
      Evidence::kValue,      Evidence::kValue,     Evidence::kMissingLoss,
      Evidence::kZeroLoss,   Evidence::kLossScale, Evidence::kSkippedUpdates,
      Evidence::kFrozenLoss, Evidence::kExplosion};
  return kEvidence.at(static_cast<std::size_t>(sign));
}

}  // namespace nanwatch
