#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/verdict.h"
#include "util/json.h"
#include "util/terminal.h"

// Many runs, a line each: the same facts in `ls`, the API and the page.
namespace nanwatch {

// Diverged, stalled, crashed, cancelled, recovered, healthy, waiting; then by name, numbers by
// value.
[[nodiscard]] bool is_worse(const Verdict& a, const Verdict& b);

// An entry of /api/v1/runs, without what only a daemon knows. `last_read` is when one read the
// run's latest record.
[[nodiscard]] Json run_entry(const Verdict& verdict, std::optional<WallTime> last_read = {});

// A table in the given order, and a line of totals. Safe to write to a terminal.
[[nodiscard]] std::string run_table(const std::vector<Verdict>& runs, WallTime now,
                                    const Palette& palette);

// {"schema": 1, "runs": [...]}, each as `why --json` gives it.
[[nodiscard]] std::string runs_json_text(const std::vector<Verdict>& runs);

}  // namespace nanwatch
