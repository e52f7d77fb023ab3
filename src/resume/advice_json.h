#pragma once

#include "model/resume_advice.h"
#include "util/json.h"

namespace nanwatch {

// Sets "checkpoints", "resume_from" and "scan" in a verdict's JSON, and "at_or_before" in its
// onset.
void add_resume_json(const ResumeAdvice& advice, Json& verdict);

// The advice that add_resume_json() wrote. Throws when the JSON has another shape.
[[nodiscard]] ResumeAdvice resume_advice_from(const Json& verdict);

// One entry of "checkpoints", and back.
[[nodiscard]] Json scanned_json(const ResumeAdvice::ScannedCheckpoint& checkpoint);
[[nodiscard]] ResumeAdvice::ScannedCheckpoint scanned_from(const Json& json);

}  // namespace nanwatch
