#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ingest/log_set.h"
#include "model/run_status.h"

namespace nanwatch {

// Whether `file` is one of `paths`, lies in one, or matches one that is a glob.
[[nodiscard]] bool is_under(const std::string& file, const std::vector<std::string>& paths);

// A second verdict, on only what the job has written since `since`. `outputs` is as in
// JobSpec. What logs cannot show is left for a JobWitness.
[[nodiscard]] JobEvidence find_job_evidence(const LogSet& logs,
                                            const std::vector<std::string>& outputs, WallTime since,
                                            const Circumstances& given);

// Whether the verdict on all logs hides the death that the job's `own` shows.
[[nodiscard]] bool hides_death(const Attempt& of_all, const Attempt& own);

// Whether it is about lines from before `since` instead of the job's, or blames the job for them.
[[nodiscard]] bool rests_on_old_lines(const Attempt& of_all, const LogSet& logs, WallTime since);

}  // namespace nanwatch
