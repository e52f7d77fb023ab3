#pragma once

#include <boost/describe/class.hpp>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "detect/rules/rule_book.h"
#include "util/boxed.h"

namespace nanwatch {

// How many other records may pass before a bad metric is taken to be gone. One that was never
// finite may be printed only when it is bad, as in a warning.
inline constexpr std::int64_t kPatienceWithKnownMetric = 200;
inline constexpr std::int64_t kPatienceWithNewMetric = 2;

// One record, with what the rules saw in it and where it falls in its segment.
struct Observation {
  const Sample& sample;
  const Symptoms& symptoms;
  // False when another process of a shared stream has already logged this step or a later one. Such
  // a record can start or extend an episode, but not end one.
  bool advances = true;
  bool shared = false;
  bool says_nothing = false;  // No symptom, loss or norm: it neither starts nor ends trouble.
  // For an episode that begins here.
  std::function<void(Episode&)> place;
};

// Gathers one segment's symptoms into episodes, and fires the rules whose symptoms last.
struct Episodes {
  // Returns whether an episode fired a rule, was confirmed, or ended after it had fired.
  bool add(const Observation& seen, const Rules& rules);

  // The open one on the track that most rules share. While there is one, no record is good.
  [[nodiscard]] const Episode* bad() const { return open.empty() ? nullptr : on_track(""); }
  [[nodiscard]] const Episode* on_track(std::string_view track) const;

  std::vector<Episode> open;  // At most one for each track.
  Boxed<Episode> recovered;   // The first that fired a rule and ended.
  // Those that ended but began with the segment, and so may be the end of a longer one.
  std::vector<Episode> leading;

 private:
  bool follow(const std::string& track, const Observation& seen, const Rules& rules);
  bool end(std::vector<Episode>::iterator episode, const Observation& seen);
};
BOOST_DESCRIBE_STRUCT(Episodes, (), (open, recovered, leading))

// Fires the rules that two symptoms on the episode's last record set off together.
void fire_pairs(Episode& episode, const Rules& rules);

}  // namespace nanwatch
