#include "daemon/authorship.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

namespace nanwatch {
namespace {

bool tells_of_training(const Segment& segment) {
  return segment.has_records() || std::ranges::any_of(segment.events, [](const EventTally& tally) {
           return is_nonfinite(tally.kind);
         });
}

bool is_in_attempt(const LogFile& log, const Verdict& verdict) {
  const auto own =
      std::ranges::equal_range(verdict.latest().segments, log.state.number, {}, &SegmentId::log);
  return std::ranges::any_of(
      own, [&](SegmentId id) { return tells_of_training(log.state.summary.segments[id.index]); });
}

}  // namespace

bool is_under(const std::string& file, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    return file.starts_with(path) && (file.size() == path.size() || file[path.size()] == '/');
  });
}

Author author_of(const Verdict& verdict, const LogSet& logs, const RunSpec& spec) {
  if (spec.job_outputs.empty()) return Author::kNamedLogs;
  bool job_trains = false;
  for (const LogFile& log : logs.logs()) {
    if (!is_under(log.path(), spec.job_outputs)) continue;
    if (is_in_attempt(log, verdict)) return Author::kJob;
    job_trains = job_trains || std::ranges::any_of(log.state.summary.segments, tells_of_training);
  }
  for (const std::string& path : spec.paths) {
    const std::string glob = std::filesystem::path(path).lexically_normal();
    for (const LogFile& log : logs.logs()) {
      const bool named =
          log.named || ::fnmatch(glob.c_str(), log.path().c_str(), FNM_PATHNAME) == 0;
      if (named && is_in_attempt(log, verdict)) return Author::kNamedLogs;
    }
  }
  return job_trains ? Author::kOtherJob : Author::kUnknown;
}

}  // namespace nanwatch
