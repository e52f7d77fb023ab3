#include "render/launches_text.h"

#include <fmt/core.h>

#include "util/text.h"

namespace nanwatch {
namespace {

std::string segment_row(std::string_view attempt, const PlacedSegment& placed,
                        std::string_view role) {
  const WorkerKey& worker = placed.worker;
  const std::string whose = worker.rank ? fmt::format("rank {}", *worker.rank) : worker.label;
  const std::int64_t records = placed.segment->fingerprint.count;
  return printable(fmt::format(
             "{:>7}  {:<10}  {}:{}  {}{}{}", attempt,
             placed.placed_by == Clue::kNothing ? "default" : name_of(placed.placed_by),
             placed.log->path, placed.bounds().first_line, whose.empty() ? "" : whose + ", ",
             records > 0 ? counted(records, "record") : "messages only", role)) +
         '\n';
}

}  // namespace

std::string launches_text(const std::vector<AttemptLogs>& launches) {
  std::string text = launches.empty() ? "" : "\nattempt  placed by   log\n";
  int attempts = 0;
  for (const AttemptLogs& launch : launches) {
    const std::string number = launch.reached_training ? std::to_string(++attempts) : "none";
    for (const WorkerHistory& history : launch.histories) {
      for (const PlacedSegment& placed : history.segments) text += segment_row(number, placed, "");
      for (const PlacedSegment& placed : history.copies)
        text += segment_row(number, placed, ", a copy");
    }
    for (const PlacedSegment& placed : launch.attached) {
      text +=
          segment_row(number, placed, placed.segment->has_records() ? " of another format" : "");
    }
  }
  return text;
}

}  // namespace nanwatch
