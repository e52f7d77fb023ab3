#include "resume/saves/ruin_tracker.h"

namespace nanwatch {
namespace {

// A checkpoint's step is global, so its epoch adds nothing.
Position position_of(const Inspection& found) {
  if (found.step || !found.epoch) return {.step = found.step};
  return {.epoch = static_cast<double>(*found.epoch)};
}

}  // namespace

std::string series_key(const Checkpoint& checkpoint) {
  return checkpoint.folder() + '/' + checkpoint.series_name();
}

void RuinTracker::observe(const Checkpoint& checkpoint, const Inspection& found, WallTime seen) {
  const std::string series = series_key(checkpoint);
  const FolderSurvey::Save save{checkpoint.path, position_of(found), seen, found.damage};
  if (found.usable) {
    last_sound_[series] = save;
    // Another series may hold older weights, as best.pt does.
    if (ruin_ && (series == ruined_series_ || is_before(ruin_->last.position, save.position)))
      ruin_.reset();
    return;
  }
  const auto sound = last_sound_.find(series);
  if (found.damage.empty() || (sound == last_sound_.end() && !found.mostly_damaged)) return;
  if (!ruin_) {
    ruin_ = {.first = save, .last = save};
    if (sound != last_sound_.end()) ruin_->sound = sound->second;
    ruined_series_ = series;
  } else if (is_before(ruin_->last.position, save.position) ||
             (!save.position.known() && series == ruined_series_)) {
    ruin_->last = save;
  }
}

}  // namespace nanwatch
