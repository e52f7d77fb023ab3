#pragma once

#include <memory>
#include <string_view>

#include "decode/metrics/metric_names.h"
#include "record/step_gatherer.h"

namespace nanwatch {

// What a metric file's decoder is made from.
struct MetricFile {
  const MetricNames& names;
  LayoutTable& layouts;
  StepGatherer::File file;
};

// What sets one kind of metric file apart from the others.
struct MetricFormat {
  std::string_view name;  // As in parsers/metrics/names.toml.
  // Whether a file that starts so is of this kind, or may yet be. `by_name`: its name says so.
  bool (*accepts)(const MetricNames& names, bool by_name, std::string_view first_bytes);
  std::unique_ptr<Decoder> (*open)(MetricFile file, saved::Any state);
  bool file_is_one_launch = false;
};

[[nodiscard]] MetricFormat tensorboard_format();
[[nodiscard]] MetricFormat json_history_format();
[[nodiscard]] MetricFormat json_list_format();
[[nodiscard]] MetricFormat json_lines_format();
[[nodiscard]] MetricFormat csv_format();

// All that a decoder saves: its own place in the bytes, and the step that it is gathering.
template <typename State>
[[nodiscard]] saved::Any saved_with_step(State state, const StepGatherer& gatherer) {
  state.step = gatherer.state();
  saved::Any any;
  any.as<State>() = std::move(state);
  return any;
}

[[nodiscard]] inline DecodeReport metric_report(InputCounts input, std::int64_t entries_ended,
                                                bool in_entry, const StepGatherer& gatherer) {
  input.over_limit_lines += gatherer.state().over_limit;
  return {.input = input,
          .lines_ended = entries_ended,
          .in_line = in_entry,
          .holding = gatherer.holding()};
}

}  // namespace nanwatch
