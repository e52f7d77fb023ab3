#pragma once

#include <algorithm>
#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/rules/log_point.h"

namespace nanwatch {

struct Streak {
  std::int64_t records = 0;
  std::int64_t steps = 0;
};
BOOST_DESCRIBE_STRUCT(Streak, (), (records, steps))

// How one rule's symptom has shown in an episode.
struct SymptomTally {
  std::string rule;
  Streak opening;  // From the episode's first record.
  Streak latest;   // Up to its last one.
  bool fired = false;
};
BOOST_DESCRIBE_STRUCT(SymptomTally, (), (rule, opening, latest, fired))

// Records of one worker in a row that each show a symptom.
struct Episode {
  [[nodiscard]] bool fired() const { return std::ranges::any_of(symptoms, &SymptomTally::fired); }
  [[nodiscard]] const SymptomTally* tally(std::string_view rule) const {
    const auto found = std::ranges::find(symptoms, rule, &SymptomTally::rule);
    return found == symptoms.end() ? nullptr : &*found;
  }
  [[nodiscard]] SymptomTally& tally_for_adding(std::string_view rule) {
    const auto found = std::ranges::find(symptoms, rule, &SymptomTally::rule);
    return found == symptoms.end() ? symptoms.emplace_back(std::string(rule)) : *found;
  }

  // Empty for the episodes that most rules share. A rule whose symptom a finite loss can show for
  // long before a NaN has episodes of its own beside those, under its name.
  std::string track;
  std::string first_rule;  // The strongest on the first record.
  LogPoint first;
  std::string text;    // Of the first record,
  std::string values;  // and its bad values: "loss=nan simple_loss=inf".
  bool step_from_bar = false;
  bool in_running_mean = false;  // Only a running mean showed it.
  bool mean_is_finite = false;   // A decaying mean hid it.
  std::optional<double> estimated_step;

  std::optional<LogPoint> good_before;  // Empty when the segment starts with the episode.
  Position last;
  Streak length;
  std::vector<SymptomTally> symptoms;
  bool main_loss_is_fine = false;  // So far, it is only another loss that is bad.

  // Only a record that has `first.metric` can end it, unless that stays away for long.
  bool awaits_metric = false;
  bool metric_was_finite = false;    // Before it, in its segment.
  std::int64_t records_without = 0;  // The metric, since it was last seen.

  // Where it lies among its segment's records, counted from 0.
  std::int64_t starts_at = 0;
  std::int64_t quiet_before = 0;  // Records just before it that were neither good nor bad.
  std::optional<std::int64_t> ended_at;
  std::int64_t drawn_before = 0;  // How many losses the sparkline held when it began.
};
BOOST_DESCRIBE_STRUCT(Episode, (),
                      (track, first_rule, first, text, values, step_from_bar, in_running_mean,
                       mean_is_finite, estimated_step, good_before, last, length, symptoms,
                       main_loss_is_fine, awaits_metric, metric_was_finite, records_without,
                       starts_at, quiet_before, ended_at, drawn_before))

}  // namespace nanwatch
