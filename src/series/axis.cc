#include "series/axis.h"

#include <algorithm>

namespace nanwatch {

void SeriesAxis::EpochRanges::add(const AxisPosition& place) {
  if (current == nullptr || current->first != place.epoch) {
    current = &*epochs.try_emplace(epochs.end(), place.epoch, Epoch{place.step, place.step});
  }
  current->second.first_step = std::min(current->second.first_step, place.step);
  current->second.last_step = std::max(current->second.last_step, place.step);
}

SeriesAxis::LocatedRow SeriesAxis::locate(const StoredRow& row) {
  if (row.rank != rank_) {
    rank_ = row.rank;
    last_.reset();
    has_trained_ = false;
  }
  const Position& own = row.position;
  const AxisPosition before = last_ ? last_->place : AxisPosition{};
  LocatedRow found{{own.epoch.value_or(before.epoch), own.step.value_or(0)}, own};
  if (!row.training && has_trained_) {
    // Validation has no step, or may count its own batches from 0.
    return own.step && found.place > before ? found : *last_;
  }
  const bool continues = last_ && row.training == has_trained_ && before.epoch == found.place.epoch;
  if (!own.step && has_steps_) {
    if (continues) return *last_;  // An epoch's summary among its steps.
    found.place.step = before.step;
  } else if (!own.step && continues) {
    found.place.step = before.step + 1;
  }
  has_steps_ |= own.step.has_value();
  has_trained_ = row.training;
  (row.training ? training_ : validation_).add(found.place);
  last_ = found;
  return found;
}

SeriesAxis::Kind SeriesAxis::finish() {
  if (training_.epochs.empty()) training_.epochs.swap(validation_.epochs);
  const Epoch* previous = nullptr;
  for (auto& [number, epoch] : training_.epochs) {
    if (previous != nullptr) {
      epoch.offset = previous->offset;
      if (epoch.first_step < previous->last_step) {
        epoch.offset += static_cast<double>(previous->last_step) + (epoch.first_step == 0);
      } else if (epoch.first_step == previous->last_step) {
        epoch.offset += 1;
      }
    }
    previous = &epoch;
  }
  if (!has_steps_) return Kind::kRecord;
  return previous->offset == 0 ? Kind::kStep : Kind::kTotalSteps;
}

double SeriesAxis::x(const AxisPosition& place) const {
  const auto& epochs = training_.epochs;
  const auto first_x = [](const Epoch& epoch) {
    return epoch.offset + static_cast<double>(epoch.first_step);
  };
  const auto next = epochs.upper_bound(place.epoch);
  if (next == epochs.begin()) return first_x(next->second);
  const auto& [number, epoch] = *std::prev(next);
  // Only validation can lie in an epoch without training, or run past an epoch's end.
  const auto step = number == place.epoch ? place.step : std::max(place.step, epoch.last_step);
  const double x = epoch.offset + static_cast<double>(step);
  return next == epochs.end() ? x : std::min(x, first_x(next->second));
}

}  // namespace nanwatch
