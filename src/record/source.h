#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "util/toml_table.h"

namespace nanwatch {

// All that detection may know about where records come from: a trainer's log format, or a kind of
// metric file.
struct Source {
  std::string name;
  std::string step_word = "step";  // The trainer's own: "batch", "iteration".
  bool guessed = false;            // Read by a parser that takes almost anything with a loss.
  bool buffered = false;           // Written in batches, so its silence proves no stall.
  bool whole_history = false;      // Each file repeats the run from its start, so one is enough.
  bool loss_required = false;      // A training record without a loss means that it was NaN.
  bool loss_is_reduced = false;    // All ranks give the same loss.
  bool negative_is_placeholder = false;
  std::int64_t unset_steps = 0;  // A loss may read NaN for so many steps before it is first set:
  std::string unset_metric;      // this one, or any if it is empty.
  std::string decaying_metric;   // A running mean that leaves bad batches out,
  double decay = 0;              // and what each batch multiplies it by.

  std::map<std::string, std::string> remarks;  // By evidence, or a situation's name.
  std::map<std::string, std::string> advice;   // By headline: diverged, recovered, stalled.
  std::optional<TomlTable> rule_overrides;

  [[nodiscard]] bool may_be_unset(std::string_view metric) const {
    return unset_steps > 0 && (unset_metric.empty() || unset_metric == metric);
  }

  // How much so many records count towards this being the source of a file or a run. One that is
  // known for certain, and is written at once, is the better witness.
  [[nodiscard]] std::int64_t weight_of(std::int64_t records) const {
    return guessed || buffered ? records : records * 50;
  }
};

}  // namespace nanwatch
