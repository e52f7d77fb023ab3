#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "model/position.h"
#include "model/time.h"
#include "record/layout.h"
#include "record/source.h"

// What a decoder finds in a file. The views and spans last only for the call that delivers them.
namespace nanwatch {

// The process that wrote something, as far as the file tells.
struct Worker {
  std::optional<Rank> rank;
  bool rank_is_presumed = false;  // A launcher's number, which is a node if it starts torchrun.
  std::optional<Rank> world;
  std::string_view label;  // Tells it from others where there is no rank: "local rank 2".
  std::string_view host;
  std::optional<Rank> local_or_global;  // From a prefix that is written alike for both.
};

// What records and events have in common.
struct Entry {
  const Source* source = nullptr;  // Null for an event that holds beside any trainer.
  Worker worker;
  Position position;
  std::optional<LogTime> time;
  std::int64_t line = 0;  // From 1. In a file without lines, the entry's number.
  std::string_view text;  // To quote as evidence; may be empty.
};

// The values of one step, validation or epoch.
struct Record : Entry {
  const Layout* layout = nullptr;
  std::span<const double> values;  // One for each of the layout's metrics.
  bool cut = false;                // It lacks its usual end, so an absent loss means nothing.
  bool may_be_cut = false;         // The input ended in it, so its last value may lack digits.
  bool step_from_bar = false;

  [[nodiscard]] std::optional<double> value(const std::optional<std::size_t>& index) const {
    return index ? std::optional(values[*index]) : std::nullopt;
  }
  // Empty without an index.
  [[nodiscard]] std::string_view metric(const std::optional<std::size_t>& index) const {
    return index ? std::string_view(layout->metrics[*index].name) : std::string_view();
  }
};

}  // namespace nanwatch
