#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/event.h"

namespace nanwatch {

// What an event that bears on a failure said, beyond what every event does.
struct FailureDetail {
  FailureSign sign;
  std::vector<Rank> named_ranks;
  std::optional<Rank> named_local_rank;
  std::vector<std::string> traceback;
  std::optional<CollectiveCount> collectives;
  std::optional<WallTime> seen;  // When a daemon saw it being written.
};
BOOST_DESCRIBE_STRUCT(FailureDetail, (),
                      (sign, named_ranks, named_local_rank, traceback, collectives, seen))

// The event must have a sign.
[[nodiscard]] FailureDetail failure_detail_of(const Event& event, std::optional<WallTime> seen);

// Tells apart the events of one name that are worth keeping side by side: different errors, and
// reports about different processes. The event must have a sign.
[[nodiscard]] std::uint64_t variant_of(const Event& event);

// The text without its numbers and addresses, which differ between ranks and between attempts.
[[nodiscard]] std::string wording_of(std::string_view error);

// The lines at which a log last showed work other than a record: a save, or a bar that moved.
struct WorkLines {
  void add(const Event& event);
  // A bar is drawn once or twice more as its process exits, which does not count.
  [[nodiscard]] bool went_on_after(std::int64_t line) const;

  std::vector<std::int64_t> latest;
  std::optional<std::int64_t> bar_step;
};
BOOST_DESCRIBE_STRUCT(WorkLines, (), (latest, bar_step))

// The totals in a record such as "epoch 2/10, step 300/500".
[[nodiscard]] Position planned_end(const Record& record);

}  // namespace nanwatch
