#pragma once

#include "model/verdict.h"
#include "util/json.h"

namespace nanwatch {

// What `why --json` prints and /api/v1/runs/NAME serves. Programs rely on it: only add fields.
[[nodiscard]] Json verdict_json(const Verdict& verdict);
[[nodiscard]] std::string verdict_json_text(const Verdict& verdict, int indent = -1);

// Null until there is a training record, a non-finite message or a failure.
[[nodiscard]] Json status_json(const Attempt& attempt);

}  // namespace nanwatch
