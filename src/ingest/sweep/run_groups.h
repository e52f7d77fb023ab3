#pragma once

#include <string>
#include <vector>

#include "ingest/sweep/log_start.h"
#include "ingest/sweep/path_words.h"

namespace nanwatch {

struct SweepFile {
  std::string path;
  PathWords words;
  LogStart start;
};

// The files of one run. The first speaks for them: the earliest console with records, if any.
using RunGroup = std::vector<const SweepFile*>;

// While a sweep grows, the console at its top has only one run beneath it at first.
enum class Sweep { kComplete, kGrowing };

// Sorts files, which are in the order of written_before(), into runs. Where it is unclear whether
// two belong together they stay apart, since a run that is listed twice does less harm than a dead
// one that passes for an earlier attempt.
[[nodiscard]] std::vector<RunGroup> group_into_runs(const std::vector<SweepFile>& files,
                                                    Sweep sweep);

}  // namespace nanwatch
