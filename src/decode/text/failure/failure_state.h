#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/failure_sign.h"

namespace nanwatch {

// One process's traceback, up to the line with its error.
struct OpenTraceback {
  std::vector<std::string> frames;  // The latest few.
  Raised raised = Raised::kTraced;
  bool chained = false;
  bool announced = false;  // A heading has said what the next traceback is.
  int errors_due = 0;      // Processes that share a stream can each have begun one.
  int strangers = 0;       // Lines since the last one that was part of it.
};
BOOST_DESCRIBE_STRUCT(OpenTraceback, (),
                      (frames, raised, chained, announced, errors_due, strangers))

// The process that a message is about.
struct NamedProcess {
  std::optional<Rank> rank;
  std::optional<Rank> local;
  std::string host;
};
BOOST_DESCRIBE_STRUCT(NamedProcess, (), (rank, local, host))

// Both are by the process that prints them.
struct FailureState {
  std::map<std::string, OpenTraceback> tracebacks;
  std::map<std::string, NamedProcess> named;
};
BOOST_DESCRIBE_STRUCT(FailureState, (), (tracebacks, named))

}  // namespace nanwatch
