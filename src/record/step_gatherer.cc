#include "record/step_gatherer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "util/text.h"

namespace nanwatch {
namespace {

using Use = NameMeaning::Use;

constexpr std::size_t kMaxNamesInFile = 16384;
constexpr std::size_t kMaxNameBytes = 256;
constexpr std::size_t kMaxRowTextBytes = 4096;
constexpr std::int64_t kRowsThatMakeAHabit = 3;
constexpr std::int64_t kRowsThatRestoreAHabit = 20;
constexpr std::int64_t kStepsToTakeTheLead = 20;
constexpr double kLargestCounter = 1e15;

bool is_count(double value) { return value >= 0 && value < kLargestCounter; }

// An epoch of 1.2 that went through a float32 reads 1.2000000476837158.
double tidy_epoch(double epoch) {
  constexpr double kParts = 1e5;
  return static_cast<float>(epoch) == epoch ? std::round(epoch * kParts) / kParts : epoch;
}

bool is_same_place(const StepGatherer::Place& a, const StepGatherer::Place& b) {
  return a.position.step == b.position.step && a.rank == b.rank &&
         (!a.position.epoch || !b.position.epoch || a.position.epoch == b.position.epoch);
}

}  // namespace

StepGatherer::StepGatherer(File file, LayoutTable& layouts, State state)
    : file_(std::move(file)), layouts_(layouts), state_(std::move(state)) {
  for (const std::string& name : state_.names) learn(name);
  for (const NameId name : state_.held) names_.at(name).held = true;
}

void StepGatherer::learn(std::string_view name) {
  ids_.emplace(name, names_.size());
  names_.push_back({file_.meaning_of(name)});
}

std::optional<StepGatherer::NameId> StepGatherer::id_of(std::string_view name) {
  // Names mostly come round in the order in which they first came.
  if (++last_asked_ >= state_.names.size()) last_asked_ = 0;
  if (!state_.names.empty() && state_.names[last_asked_] == name) return last_asked_;
  if (const auto known = ids_.find(name); known != ids_.end()) return last_asked_ = known->second;
  if (names_.size() >= kMaxNamesInFile || name.size() > kMaxNameBytes) {
    ++state_.over_limit;
    return std::nullopt;
  }
  state_.names.emplace_back(name);
  state_.filled.push_back(0);
  learn(name);
  return names_.size() - 1;
}

void StepGatherer::add(const Place& place, NameId name, double value, RecordSink& sink) {
  Name& known = names_[name];
  const Use use = known.meaning.use;
  if (use == Use::kClosing) state_.closing_step = place.position.step;
  if (use != Use::kValue && use != Use::kEpoch) return;
  if (state_.closing_step && state_.closing_step == place.position.step &&
      known.meaning.role == Role::kLoss)
    return;
  if (holding() && (known.held || !is_same_place(place, state_.place))) flush(sink);
  if (!holding() && !is_same_place(place, state_.place)) state_.place = {};
  const auto epoch = use == Use::kEpoch && is_count(value) ? tidy_epoch(value)
                     : place.position.epoch                ? place.position.epoch
                                                           : state_.place.position.epoch;
  if (!holding() || name == state_.lead) state_.place = place;
  state_.place.position.epoch = epoch;
  if (use == Use::kEpoch) return;
  known.held = true;
  state_.held.push_back(name);
  state_.values.push_back(value);
}

StepGatherer::Place StepGatherer::place_of(std::span<const Cell> cells) const {
  Place place;
  std::size_t best_step = SIZE_MAX;
  for (const auto& [name, value] : cells) {
    if (!value || !is_count(*value)) continue;
    const NameMeaning& means = meaning(name);
    if (means.use == Use::kEpoch) place.position.epoch = tidy_epoch(*value);
    if (means.use == Use::kRank && *value <= kMaxRank) place.rank = static_cast<Rank>(*value);
    if (means.use == Use::kStep && means.preference < best_step) {
      best_step = means.preference;
      place.position.step = static_cast<std::int64_t>(*value);
    }
  }
  return place;
}

// pandas writes NaN as a blank and strict JSON as null, but to other writers both mean "not logged
// in this row". Those give rows of their own to validation and to the learning rate.
bool StepGatherer::blanks_are_nan(std::span<const Cell> cells, const Place& place) const {
  if (is_same_place(place, state_.place)) return false;
  bool any = false;
  bool any_habitual = false;
  for (const auto& [name, value] : cells) {
    const NameMeaning& means = meaning(name);
    if (!value || means.use != Use::kValue) continue;
    if (means.validation && std::isfinite(*value) && !state_.lead_is_bad &&
        state_.filled[name] < kRowsThatMakeAHabit)
      return false;
    any = true;
    any_habitual = any_habitual || state_.filled[name] >= kRowsThatMakeAHabit;
  }
  return any_habitual || !any;
}

void StepGatherer::add_row(std::span<const Cell> cells, std::int64_t line, std::string_view text,
                           bool whole, RecordSink& sink) {
  Place place = place_of(cells);
  place.line = line;
  if (!place.position.known()) return;
  bool begins_step = !is_same_place(place, state_.place);
  bool any_blank = false;
  bool has_loss = false;
  for (const auto& [name, value] : cells) {
    if (value && meaning(name).use == Use::kClosing) state_.closing_step = place.position.step;
    begins_step = begins_step || (value && names_[name].held);
    any_blank = any_blank || !value;
  }
  const bool as_nan = any_blank && blanks_are_nan(cells, place);
  if (begins_step) flush(sink);
  for (auto [name, value] : cells) {
    const NameMeaning& means = meaning(name);
    if (means.use != Use::kValue) continue;
    std::int64_t& filled = state_.filled[name];
    const bool is_judged =
        means.is_any_loss() || means.role == Role::kGradNorm || means.role == Role::kValidation;
    if (!value && as_nan && is_judged && filled >= kRowsThatMakeAHabit) value = NAN;
    if (value) {
      ++filled;
      has_loss = has_loss || means.is_any_loss();
      add(place, name, *value, sink);
    } else if (!as_nan || filled < kRowsThatMakeAHabit) {
      filled = kRowsThatMakeAHabit - kRowsThatRestoreAHabit;
    }
  }
  if (has_loss || state_.text.empty()) state_.text = text.substr(0, kMaxRowTextBytes);
  state_.may_be_cut = !whole;
}

bool StepGatherer::is_training_step() {
  const Position& position = state_.place.position;
  std::optional<std::size_t> best;
  std::optional<std::size_t> lead;
  bool any_bad = false;
  for (std::size_t index = 0; index < state_.held.size(); ++index) {
    const NameMeaning& means = meaning(state_.held[index]);
    if (means.role != Role::kLoss) continue;
    if (state_.held[index] == state_.lead) lead = index;
    if (!best || means.preference < meaning(state_.held[*best]).preference) best = index;
    any_bad = any_bad || !std::isfinite(state_.values[index]);
  }
  if (!best) return false;
  const bool is_better =
      !state_.lead || meaning(state_.held[*best]).preference < meaning(*state_.lead).preference;
  if (!lead && state_.lead) {
    if (is_before(position, state_.lead_position)) return false;
    const bool goes_on = is_before(state_.lead_position, position);
    const bool takes_over = ++state_.steps_without_lead >= kStepsToTakeTheLead || any_bad;
    if (!is_better && !(goes_on && takes_over && !state_.lead_is_bad)) return false;
  }
  if (!lead || is_better) lead = best;
  state_.lead = state_.held[*lead];
  state_.lead_position = position;
  state_.lead_is_bad = any_bad;
  state_.steps_without_lead = 0;
  return true;
}

void StepGatherer::flush(RecordSink& sink) {
  if (!holding()) return;
  const bool had_lead = state_.lead.has_value();
  const bool trains = is_training_step();
  if (trains && !had_lead && file_.is_one_launch) {
    Event start{{.source = file_.source,
                 .worker = {.rank = file_.rank},
                 .time = state_.place.time,
                 .line = state_.place.line},
                EventKind::kStart,
                "file_opened"};
    sink.on_event(start);
  }
  // Until there is a training record, a summary would be judged in its place.
  const bool has_mean = !trains && std::ranges::any_of(state_.held, [&](NameId name) {
    return meaning(name).is_any_loss();
  });
  deliver(trains                 ? RecordKind::kTrain
          : had_lead || has_mean ? RecordKind::kSummary
                                 : RecordKind::kValidation,
          false, sink);
  deliver(RecordKind::kValidation, true, sink);
  for (const NameId name : state_.held) names_[name].held = false;
  state_.held.clear();
  state_.values.clear();
  state_.text.clear();
}

void StepGatherer::deliver(RecordKind kind, bool validation, RecordSink& sink) {
  record_names_.clear();
  record_values_.clear();
  std::optional<std::size_t> bad_side_loss;
  for (std::size_t index = 0; index < state_.held.size(); ++index) {
    const NameMeaning& means = meaning(state_.held[index]);
    if (means.validation != validation) continue;
    record_names_.push_back(state_.held[index]);
    record_values_.push_back(state_.values[index]);
    if (kind == RecordKind::kSummary && means.is_any_loss() && !std::isfinite(state_.values[index]))
      bad_side_loss = index;
  }
  if (record_names_.empty()) return;
  const Place& place = state_.place;
  const Entry entry{file_.source,   {.rank = place.rank ? place.rank : file_.rank},
                    place.position, place.time,
                    place.line,     state_.text};
  if (const Layout* layout = layout_of(kind)) {
    sink.on_record({entry, layout, record_values_, false, state_.may_be_cut});
  } else {
    ++state_.over_limit;
  }
  if (!bad_side_loss || !state_.lead || state_.lead_is_bad) return;
  Event event{entry, EventKind::kNonfinite, "side_loss"};
  event.position = {};  // It may be on another axis.
  event.metric = meaning(state_.held[*bad_side_loss]).name;
  event.value = state_.values[*bad_side_loss];
  const std::string summary = fmt::format("{} is {}", event.metric, number_text(*event.value));
  event.summary = summary;
  sink.on_event(event);
}

const Layout* StepGatherer::layout_of(RecordKind kind) {
  const std::size_t count = record_names_.size();
  record_names_.push_back(static_cast<NameId>(kind));
  record_names_.push_back(state_.lead.value_or(UINT32_MAX));
  if (const auto known = known_layouts_.find(record_names_); known != known_layouts_.end())
    return known->second;
  Layout layout{.kind = kind};
  for (const NameId name : std::span(record_names_).first(count)) {
    if (kind == RecordKind::kTrain && name == state_.lead) layout.primary = layout.metrics.size();
    layout.metrics.push_back({meaning(name).name, meaning(name).role});
  }
  const Layout* interned = layouts_.intern(layout, LayoutTable::Room::kLimited);
  if (interned != nullptr) known_layouts_.emplace(record_names_, interned);
  if (interned != nullptr || !layout.primary) return interned;
  // The leading loss is judged even when the run has too many sets of names.
  ++state_.over_limit;
  record_values_ = {record_values_[*layout.primary]};
  return layouts_.intern({.metrics = {layout.metrics[*layout.primary]}, .primary = 0},
                         LayoutTable::Room::kAlways);
}

void StepGatherer::report_damage(std::int64_t line, std::string_view problem,
                                 RecordSink& sink) const {
  const std::string summary = fmt::format("a record was passed over: {}", problem);
  sink.on_event(
      {{.worker = {.rank = file_.rank}, .line = line}, EventKind::kWarning, kDamageRule, summary});
}

}  // namespace nanwatch
