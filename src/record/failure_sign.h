#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "model/failure.h"

namespace nanwatch {

// A line's part in a job's death. docs/parsers.md says what each means.
enum class FailureRole : std::uint8_t {
  kCause,
  kWrapper,
  kExit,
  kCascade,
  kPlace,
  kJobExit,
  kOwnStop
};
BOOST_DESCRIBE_ENUM(FailureRole, kCause, kWrapper, kExit, kCascade, kPlace, kJobExit, kOwnStop)

// What a parser file says that one of its messages means for a failure.
struct FailureSign {
  FailureKind kind = FailureKind::kException;
  FailureRole role = FailureRole::kCause;
  Cure cure = Cure::kNone;
  std::vector<FailureKind> explained_by;  // A cause of such a kind outranks it, even a later one.
  bool names_waiter = false;              // The rank in it was waiting, and is no suspect.
  std::string advice;
};
BOOST_DESCRIBE_STRUCT(FailureSign, (), (kind, role, cure, explained_by, names_waiter, advice))

// How an error came to be printed.
enum class Raised : std::uint8_t {
  kUnknown,    // Without a traceback.
  kMentioned,  // The same, and only the shape of its line says that it is an error.
  kAside,      // In a thread or a destructor, which does not end the process.
  kTraced,     // With a traceback, which a handler can print too.
  kTopLevel,   // With one that starts at the program's first frame.
  kUncaught    // By the hook for errors that nothing has caught.
};
BOOST_DESCRIBE_ENUM(Raised, kUnknown, kMentioned, kAside, kTraced, kTopLevel, kUncaught)

// How far one rank has got through the collective operations of a process group.
struct CollectiveCount {
  std::string group;
  std::int64_t enqueued = 0;
  std::int64_t completed = 0;
};
BOOST_DESCRIBE_STRUCT(CollectiveCount, (), (group, enqueued, completed))

}  // namespace nanwatch
