#include "detect/verdict/probe/alignment.h"

#include <algorithm>
#include <cmath>

#include "util/text.h"

namespace nanwatch {
namespace {

// What a log's steps can count.
using Counter = std::int64_t ProbeMoment::*;
constexpr std::array<Counter, 2> kCounters = {&ProbeMoment::update, &ProbeMoment::batch};

// A record of the log, and when the probe saw it printed.
struct Anchor {
  Position position;
  ProbeMoment moment;
};

bool holds(const ProbeEcho& echo, double number) {
  return std::ranges::count(echo.numbers, std::abs(number)) > 0;
}

// The record may have its step from a progress bar, and a bar repeats a loss under the next step.
std::optional<Anchor> anchor_of(const Citation& record, std::span<const ProbeEcho> echoes,
                                const std::function<bool(const ProbeEcho&)>& is_its_line) {
  if (!record.position.step) return std::nullopt;
  std::vector<const ProbeEcho*> lines;
  for (const ProbeEcho& echo : echoes) {
    if (is_its_line(echo)) lines.push_back(&echo);
  }
  const auto lacks_step = [&](const ProbeEcho* echo) {
    return !holds(*echo, static_cast<double>(*record.position.step));
  };
  if (!std::ranges::all_of(lines, lacks_step)) std::erase_if(lines, lacks_step);
  const auto is_elsewhen = [&](const ProbeEcho* echo) {
    return echo->moment.batch != lines.front()->moment.batch;
  };
  if (lines.empty() || std::ranges::any_of(lines, is_elsewhen)) return std::nullopt;
  return Anchor{record.position, lines.front()->moment};
}

std::vector<Anchor> anchors_in(std::span<const ProbeEcho> echoes, const Attempt& logged) {
  std::vector<Anchor> anchors;
  const auto add = [&](const Citation& record) {
    const auto anchor = anchor_of(record, echoes, [&](const ProbeEcho& echo) {
      if (record.value && std::isfinite(*record.value) && *record.value != 0)
        return holds(echo, *record.value);
      const std::string_view printed = trimmed(echo.text);
      return !record.text.empty() && !printed.empty() &&
             (record.text.find(printed) != std::string::npos ||
              printed.find(record.text) != std::string::npos);
    });
    if (anchor) anchors.push_back(*anchor);
  };
  if (logged.last_finite) add(*logged.last_finite);
  if (logged.onset) add(*logged.onset);
  return anchors;
}

// What the steps count, judging by how far apart records were printed.
std::optional<Counter> counter_by_interval(const Anchor& anchor, std::span<const ProbeEcho> echoes,
                                           std::optional<std::int64_t> interval) {
  // Only the next line on either side: one further away can fit the wrong counter.
  const auto batch_of = [](const ProbeEcho& echo) { return echo.moment.batch; };
  const auto own = std::ranges::equal_range(echoes, anchor.moment.batch, {}, batch_of);
  std::vector<ProbeMoment> neighbours;
  if (own.begin() != echoes.begin()) neighbours.push_back(std::prev(own.begin())->moment);
  if (own.end() != echoes.end()) neighbours.push_back(own.end()->moment);
  for (const ProbeMoment& neighbour : neighbours) {
    for (const Counter counter : kCounters) {
      if (std::abs(neighbour.*counter - anchor.moment.*counter) == interval) return counter;
    }
  }
  const bool no_choice = !interval && anchor.moment.update == anchor.moment.batch;
  return no_choice ? std::optional(kCounters.front()) : std::nullopt;
}

Position counted_from(const Anchor& anchor, Counter counter, const ProbeMoment& moment) {
  const std::optional<double>& epoch = anchor.position.epoch;
  const bool same_epoch = anchor.moment.epoch == moment.epoch && epoch && *epoch == floor(*epoch);
  return {same_epoch ? epoch : std::nullopt,
          *anchor.position.step + moment.*counter - anchor.moment.*counter};
}

Position align_by(const ProbeMoment& moment, std::span<const ProbeEcho> echoes,
                  const Attempt& logged) {
  const std::vector<Anchor> anchors = anchors_in(echoes, logged);
  if (anchors.size() == 2 && anchors[0].position.step != anchors[1].position.step) {
    for (const Counter counter : kCounters) {
      if (counted_from(anchors[0], counter, anchors[1].moment).step != anchors[1].position.step)
        continue;
      Position position =
          counted_from(anchors[anchors[1].moment.epoch == moment.epoch ? 1 : 0], counter, moment);
      // A fraction of an epoch that happens to be whole.
      if (anchors[0].moment.epoch == anchors[1].moment.epoch &&
          anchors[0].position.epoch != anchors[1].position.epoch)
        position.epoch.reset();
      return position;
    }
    if (anchors[0].position.epoch == anchors[1].position.epoch) return {};
  }
  for (const Anchor& anchor : anchors) {
    // The steps may start again with each epoch.
    if (anchor.position.epoch && anchor.moment.epoch != moment.epoch) continue;
    if (const auto counter = counter_by_interval(anchor, echoes, logged.log_interval))
      return counted_from(anchor, *counter, moment);
  }
  return {};
}

}  // namespace

Position align(const ProbeMoment& moment, const ProbedLaunch& launch, const Attempt& logged) {
  for (const ProbedRank& rank : launch) {
    const Position position = align_by(moment, rank.notes().echoes, logged);
    if (position.step >= 0) return position;
  }
  return {};
}

}  // namespace nanwatch
