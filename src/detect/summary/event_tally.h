#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "detect/rules/log_point.h"
#include "detect/summary/failure_detail.h"
#include "record/event.h"
#include "util/boxed.h"

namespace nanwatch {

// What one event, or one warning of a rule, said.
struct Occurrence {
  LogPoint point;
  Position after;                 // The record before it.
  std::int64_t good_records = 0;  // The segment's, before it.
  std::string text;
  std::string summary;
  std::string tensor;
  std::string path;
  std::optional<Rank> named_rank;
  std::string named_host;
  Boxed<FailureDetail> failure;
};
BOOST_DESCRIBE_STRUCT(Occurrence, (),
                      (point, after, good_records, text, summary, tensor, path, named_rank,
                       named_host, failure))

// All the occurrences of one name in a segment.
struct EventTally {
  // Whether it counts in a run that is read from the source of this name.
  [[nodiscard]] bool applies_to(std::string_view run_source) const {
    return source.empty() || source == run_source;
  }

  std::string name;
  std::string source;  // Empty when it holds beside any trainer.
  EventKind kind = EventKind::kWarning;
  EventTraits traits;
  std::uint64_t variant = 0;  // See variant_of().
  std::int64_t count = 0;
  std::int64_t last_line = 0;  // Only for those that bear on a failure.
  Occurrence first;
  Occurrence latest;  // The first of those that followed the same record as the last one.
};
BOOST_DESCRIBE_STRUCT(EventTally, (),
                      (name, source, kind, traits, variant, count, last_line, first, latest))

}  // namespace nanwatch
