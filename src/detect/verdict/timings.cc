#include "detect/verdict/timings.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace nanwatch {
namespace {

void gather_saves(const AttemptEvidence& evidence, Attempt& attempt) {
  using Key = decltype(sort_key(Position()));
  std::set<std::tuple<std::string_view, Key, Key>> seen;
  std::set<std::string> folders;
  for (const PlacedSegment* placed : evidence.segments) {
    for (const SaveLine& save : placed->segment->saves) {
      if (seen.emplace(save.path, sort_key(save.named), sort_key(save.after)).second)
        attempt.saves.push_back(save);
    }
    const TrainerSettings& settings = placed->segment->settings;
    if (attempt.working_directory.empty()) attempt.working_directory = settings.working_directory;
    if (!settings.checkpoint_folder.empty()) folders.insert(settings.checkpoint_folder);
  }
  std::ranges::stable_sort(attempt.saves, {},
                           [](const SaveLine& save) { return sort_key(save.after); });
  attempt.checkpoint_folders.assign(folders.begin(), folders.end());
}

void measure_since_onset(const AttemptEvidence& evidence, Attempt& attempt) {
  if (attempt.status != Status::kDiverged) return;
  for (const PlacedSegment* placed : evidence.segments) {
    const auto& last = placed->bounds().last.time;
    if (!comparable(last, attempt.onset->time) || last < attempt.onset->time) continue;
    attempt.since_onset =
        std::max(attempt.since_onset.value_or(Duration()), *last - *attempt.onset->time);
  }
}

void draw_sparkline(const AttemptEvidence& evidence, Attempt& attempt) {
  const WorkerHistory* history = leading_history(evidence, attempt);
  if (history == nullptr) return;
  const WorkerEvidence& worker = evidence.workers[history - evidence.logs.histories.data()];
  LossSparkline whole;
  std::optional<std::int64_t> onset;
  for (const PlacedSegment& placed : history->segments) {
    const LossSparkline& own = placed.segment->sparkline;
    const auto mark = [&](const PlacedEpisode& each) {
      if (each.placed == &placed && attempt.onset_segment == placed.id &&
          each.episode.first.line == attempt.onset->line) {
        onset = whole.count() + each.episode.drawn_before / own.span_length;
      }
    };
    std::ranges::for_each(worker.open, mark);
    if (worker.recovered) mark(*worker.recovered);
    for (const float loss : own.spans) whole.add(loss);
  }
  if (onset) attempt.onset_span = *onset / whole.span_length;
  attempt.loss_outline = std::move(whole.spans);
}

}  // namespace

const WorkerHistory* leading_history(const AttemptEvidence& evidence, const Attempt& attempt) {
  const auto& histories = evidence.logs.histories;
  for (const WorkerHistory& history : histories) {
    if (attempt.onset && history.worker().rank == attempt.onset->rank) return &history;
  }
  return histories.empty() ? nullptr : &histories.front();
}

void add_timings(const AttemptEvidence& evidence, Attempt& attempt) {
  for (const WorkerState& worker : attempt.workers) {
    attempt.records += worker.records;
    if (!attempt.first.known() || is_before(worker.first, attempt.first))
      attempt.first = worker.first;
    if (probably_before(attempt.furthest, worker.last)) attempt.furthest = worker.last;
  }
  for (const PlacedSegment* placed : evidence.segments) {
    if (evidence.source != nullptr && placed->segment->source == evidence.source->name)
      attempt.epoch_length = std::max(attempt.epoch_length, placed->bounds().epoch_length);
  }
  measure_since_onset(evidence, attempt);
  gather_saves(evidence, attempt);
  draw_sparkline(evidence, attempt);
}

}  // namespace nanwatch
