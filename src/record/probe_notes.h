#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/origin.h"

// What the probe's log of one process says besides its losses. docs/probe.md describes the lines.
namespace nanwatch {

inline constexpr std::string_view kProbeSource = "probe";

// The probe's own counters, each from 1 at the launch.
struct ProbeMoment {
  std::int64_t update = 0;
  std::int64_t batch = 0;  // Backward passes.
  std::int64_t epoch = 0;  // Passes over a data loader.
};
BOOST_DESCRIBE_STRUCT(ProbeMoment, (), (update, batch, epoch))

// The start of a stretch of bad updates, as one rank saw it.
struct ProbeFault {
  ProbeMoment moment;
  Phase phase = Phase::kForward;
  bool shared = false;  // It was seen only after the ranks' gradients had been combined.
  bool in_weights = false;
  bool only_skips = false;  // The loss is finite, and a loss scaler skips every update.
  std::string module;
  std::string detail;
  std::vector<std::int64_t> samples;
  std::string batch_file;  // Relative to the log's folder.
  std::int64_t line = 0;
};
BOOST_DESCRIBE_STRUCT(ProbeFault, (),
                      (moment, phase, shared, in_weights, only_skips, module, detail, samples,
                       batch_file, line))

// A line that the trainer printed near a fault. It ties the log's numbers to the probe's.
struct ProbeEcho {
  ProbeMoment moment;
  std::string text;
  std::vector<double> numbers;  // Those in the text.
};
BOOST_DESCRIBE_STRUCT(ProbeEcho, (), (moment, text, numbers))

// Where a process that made no progress stood.
struct ProbeStack {
  std::vector<std::string> frames;  // Innermost last.
  bool waiting = false;
  std::int64_t line = 0;
};
BOOST_DESCRIBE_STRUCT(ProbeStack, (), (frames, waiting, line))

struct ProbeNotes {
  std::optional<ProbeFault> fault;     // Of a stretch that has not ended.
  std::optional<ProbeFault> survived;  // Of the latest that has.
  std::vector<ProbeEcho> echoes;       // The latest few, in order.
  std::optional<ProbeStack> stack;     // Unless it has moved since.
  // The steps that the optimizer had counted before this launch, if it counts them.
  std::optional<std::int64_t> resumed_at;
  std::string off;  // Why the probe switched itself off.
};
BOOST_DESCRIBE_STRUCT(ProbeNotes, (), (fault, survived, echoes, stack, resumed_at, off))

}  // namespace nanwatch
