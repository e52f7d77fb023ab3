#include "detect/record_rules.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "detect/notes.h"
#include "detect/stretches.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::int64_t kFewestValuesForSpike = 8;

// One record on its way into a segment.
struct Arrival {
  Segment& segment;
  const Record& record;
  const Rules& rules;
  bool news = false;

  void note(std::string_view name, MessageKind kind, std::size_t metric, std::string_view what) {
    const auto make = [&] {
      const Mark mark = mark_of(record, metric);
      const std::string place =
          mark.position.known() ? " at " + position_text(mark.position, record.format->step_word)
                                : "";
      return Remark{
          .mark = mark,
          .text = shortened(trimmed(record.text), kMaxQuotedBytes),
          .summary = fmt::format("{}={}{}{}", mark.metric, number_text(*mark.value), place, what)};
    };
    news =
        add_note(segment, {name, record.format->name, kind}, segment.last.position, make) || news;
  }
};

// Before there are enough values, only a jump of twice the factor is a warning. A smaller one is
// still a clue to what follows it.
void check_spike(Arrival& arrival, const Rule& rule, const Baseline& baseline, std::size_t metric) {
  const double value = arrival.record.values[metric];
  const bool warm = static_cast<double>(baseline.count) >= rule.records;
  if (!rule.enabled || !baseline.stands_out(value, rule.factor, warm ? rule.sigmas : 0)) return;
  // A loss that stays up is one event, not a spike at every record.
  const auto before =
      metric == arrival.record.layout->primary ? arrival.segment.loss : arrival.segment.grad_norm;
  if (before && baseline.jump(*before) > rule.factor) return;
  const double times = baseline.jump(value);
  const bool warns = warm || (baseline.count >= kFewestValuesForSpike &&
                              baseline.stands_out(value, 2 * rule.factor, rule.sigmas));
  arrival.note(rule.name, warns ? MessageKind::kWarning : MessageKind::kClue, metric,
               fmt::format(", {:.3g} times the usual {:.4g}", times, value / times));
}

// Returns whether the condition has now held for exactly `records` records.
bool lasts(Segment& segment, const std::string& name, bool holds, double records) {
  if (!holds) {
    segment.warning_streaks.erase(name);
    return false;
  }
  return static_cast<double>(++segment.warning_streaks[name]) == std::max(1.0, std::ceil(records));
}

void check_thresholds(Arrival& arrival) {
  const Record& record = arrival.record;
  for (const Threshold& threshold : arrival.rules.thresholds) {
    std::optional<std::size_t> beyond;
    bool present = false;
    for (std::size_t index = 0; index < record.values.size() && !beyond; ++index) {
      if (!threshold.metric.matches_all_of(record.layout->metrics[index].name)) continue;
      present = true;
      const double value = record.values[index];
      if (value > threshold.above.value_or(INFINITY) ||
          value < threshold.below.value_or(-INFINITY)) {
        beyond = index;
      }
    }
    const Rule& rule = threshold.rule;
    if (!present || !rule.enabled ||
        !lasts(arrival.segment, rule.name, beyond.has_value(), rule.records)) {
      continue;
    }
    const bool above = record.values[*beyond] > threshold.above.value_or(INFINITY);
    arrival.note(rule.name, MessageKind::kWarning, *beyond,
                 fmt::format(", {} {}", above ? "above" : "below",
                             above ? *threshold.above : *threshold.below));
  }
}

void check_validation(Arrival& arrival) {
  const Layout& layout = *arrival.record.layout;
  const Rule& rule = arrival.rules[RuleId::kValidationNan];
  const bool is_validation = layout.kind == RecordKind::kValidation;
  if (!rule.enabled || !(is_validation || layout.first(Role::kValidation))) return;
  for (std::size_t index = 0; index < layout.metrics.size(); ++index) {
    const Role role = layout.metrics[index].role;
    if (std::isfinite(arrival.record.values[index])) continue;
    if (role != Role::kValidation && !(is_validation && role == Role::kLoss)) continue;
    // A progress bar repeats the last validation's value at every step.
    if (is_validation || lasts(arrival.segment, rule.name, true, 1)) {
      arrival.note(rule.name, MessageKind::kWarning, index, ", in validation");
      arrival.news = bear_out_zero_loss(arrival.segment, arrival.rules) || arrival.news;
    }
    return;
  }
  (void)lasts(arrival.segment, rule.name, false, 1);
}

// A sign whose rule is not critical is reported, and otherwise treated as absent.
void demote_signs(Arrival& arrival, Signs& signs) {
  for (std::size_t sign = 0; sign < kSigns; ++sign) {
    const Rule& rule = arrival.rules.built_in[sign];
    if (rule.critical()) continue;
    const auto shown = std::exchange(signs.shown[sign], std::nullopt);
    if (!lasts(arrival.segment, rule.name, shown.has_value(), rule.records)) continue;
    const Record& record = arrival.record;
    arrival.news = true;
    add_note(arrival.segment, {rule.name, record.format->name}, arrival.segment.last.position, [&] {
      return Remark{
          .mark = mark_of(record, shown->metric),
          .text = shortened(trimmed(record.text), kMaxQuotedBytes),
          .summary = fmt::format("{} for {} up to {}", sign_text(static_cast<RuleId>(sign)),
                                 counted(std::llround(rule.records), "record"),
                                 position_text(record.position, record.format->step_word))};
    });
  }
}

void remember_loss(Arrival& arrival, const Signs& signs) {
  Segment& segment = arrival.segment;
  const double loss = *signs.loss;
  if (std::isfinite(loss)) {
    if (!segment.first_loss) segment.first_loss = loss;
    segment.lowest_loss = std::min(loss, segment.lowest_loss.value_or(loss));
    segment.highest_loss = std::max(loss, segment.highest_loss.value_or(loss));
  }
  if (std::isfinite(loss) && loss > 0) {
    check_spike(arrival, arrival.rules[RuleId::kLossSpike], segment.losses,
                *arrival.record.layout->primary);
    // An explosion is measured against what was usual before it.
    if (!signs[RuleId::kExplosion]) segment.losses.add(loss);
  }
  segment.loss = loss;
}

void remember_grad_norm(Arrival& arrival, std::size_t metric) {
  Segment& segment = arrival.segment;
  const double norm = arrival.record.values[metric];
  if (std::isfinite(norm) && norm > 0) {
    check_spike(arrival, arrival.rules[RuleId::kGradNormSpike], segment.grad_norms, metric);
    segment.grad_norms.add(norm);
  } else if (!std::isfinite(norm) && std::isfinite(segment.grad_norm.value_or(0))) {
    arrival.note("nonfinite_grad_norm", MessageKind::kClue, metric, "");
  }
  segment.grad_norm = norm;
}

void assign(Mark& mark, const Record& record, std::optional<std::size_t> metric) {
  mark.line = record.line;
  mark.position = record.position;
  mark.time = record.time;
  mark.value = record.value(metric);
  const std::string_view name =
      metric ? std::string_view(record.layout->metrics[*metric].name) : "";
  if (mark.metric != name) mark.metric = name;
}

}  // namespace

bool add_training_record(Segment& segment, const Record& record, const Rules& rules) {
  const Layout& layout = *record.layout;
  Arrival arrival{segment, record, rules, !segment.has_records()};
  Signs signs = signs_of(record, segment, rules);
  if (signs[RuleId::kNanOnset]) ++segment.nonfinite_records;
  if (signs.any || !segment.warning_streaks.empty()) demote_signs(arrival, signs);

  // In a shared stream, another process may already have logged this step or a later one.
  const bool advances = !segment.has_records() || !segment.shared || !record.position.step ||
                        segment.last.position < record.position;
  if (signs.any || signs.bad_mean || !segment.stretches.empty()) {
    arrival.news = track_stretches(segment, record, signs, rules, advances) || arrival.news;
  }
  const bool bad = !segment.stretches.empty() && segment.stretch(Stretch::Track::kBad) != nullptr;
  if (signs.loss) remember_loss(arrival, signs);
  if (signs.loss || bad) segment.outline.add(signs.loss.value_or(NAN));
  if (const auto norm = layout.first(Role::kGradNorm)) remember_grad_norm(arrival, *norm);
  if (const auto scale = record.value(layout.first(Role::kLossScale))) {
    if (!signs[RuleId::kLossScale] && *scale > 0) {
      arrival.news =
          add_loss_scale(segment, record, *scale, segment.last.position, rules) || arrival.news;
    }
    segment.loss_scale = scale;
  }
  if (const auto rate = record.value(layout.first(Role::kLearningRate)))
    segment.learning_rate = rate;
  segment.decaying_mean = record.value(layout.decaying);
  check_validation(arrival);
  check_thresholds(arrival);

  if (!segment.has_records()) segment.first = mark_of(record);
  if (advances) assign(segment.last, record, std::nullopt);
  if (advances && !bad && !signs.says_nothing) {
    if (!segment.last_good) segment.last_good.emplace();
    assign(*segment.last_good, record, signs.loss ? layout.primary : std::nullopt);
    // The first good record after a message can turn the verdict.
    arrival.news = arrival.news || std::ranges::any_of(segment.notes, [&](const Note& note) {
                     return note.latest.good_records == segment.good_records;
                   });
    ++segment.good_records;
  }
  segment.skip_messages = 0;
  return arrival.news;
}

bool add_side_record(Segment& segment, const Record& record, const Rules& rules) {
  Arrival arrival{segment, record, rules};
  check_validation(arrival);
  check_thresholds(arrival);
  return arrival.news;
}

bool add_loss_scale(Segment& segment, const Entry& entry, double scale, const Position& after,
                    const Rules& rules) {
  const Rule& rule = rules[RuleId::kLossScale];
  const bool was_low = segment.loss_scale.value_or(INFINITY) < rule.warn_below;
  segment.loss_scale = scale;
  const bool collapsed = scale < rule.below && rule.critical();
  if (!rule.enabled || (!collapsed && (was_low || !(scale < rule.warn_below)))) return false;
  const NoteKey key = collapsed ? NoteKey{rule.name, "", MessageKind::kNonfinite}
                                : NoteKey{"low_loss_scale", "", MessageKind::kWarning};
  return add_note(segment, key, after, [&] {
    Remark remark{.mark = mark_of(entry),
                  .text = shortened(trimmed(entry.text), kMaxQuotedBytes),
                  .summary = fmt::format("the loss scale fell to {:.3g}", scale)};
    remark.mark.value = scale;
    return remark;
  });
}

}  // namespace nanwatch
