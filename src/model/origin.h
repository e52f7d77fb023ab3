#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/position.h"
#include "util/enum_names.h"

// What the probe adds to an answer. docs/probe.md gives the meaning of each field.
namespace nanwatch {

// In the order in which an update goes through them.
enum class Phase : std::uint8_t { kInput, kForward, kBackward, kOptimizer };
BOOST_DESCRIBE_ENUM(Phase, kInput, kForward, kBackward, kOptimizer)

// Where the values first stopped being finite.
struct Origin {
  std::int64_t update = 0;   // Since the launch, from 1, with those that were skipped.
  Position position;         // The same moment in the log's numbers; empty if that is not known.
  std::optional<Rank> rank;  // Empty when it was every rank at once, or no rank's own values.
  std::vector<Rank> ranks;   // All that went bad by themselves at that moment, sorted.
  std::string host;
  Phase phase = Phase::kForward;
  std::string module;  // Empty when none is known.
  std::string detail;  // "inputs finite, output NaN"
  std::vector<std::int64_t> samples;
  std::string batch_file;
  std::string file;  // The probe's line about it.
  std::int64_t line = 0;
  // Whether a later attempt failed in the same place. Empty until one has got that far.
  std::optional<bool> came_back;
};

// Ranks that stood still in the same place.
struct StackGroup {
  std::vector<Rank> ranks;          // Sorted.
  std::vector<std::string> frames;  // Innermost last. Empty for ranks that did not answer.
  bool waiting = false;             // For other ranks, or for the GPU.
  std::string file;                 // The first rank's line about it.
  std::int64_t line = 0;
};

}  // namespace nanwatch
