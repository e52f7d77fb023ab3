#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/verdict.h"
#include "render/answer_text.h"
#include "render/verdict_json.h"

namespace nanwatch {

// Renders the verdict in every way, and returns a promise that it breaks, or nothing. These hold
// whatever the input was.
inline std::string_view broken_promise(const Verdict& verdict) {
  if (verdict_json_text(verdict).empty()) return "there is JSON";
  if (answer_text(verdict, Palette()).find('\x1b') != std::string::npos)
    return "the text cannot drive a terminal";
  for (const Attempt& attempt : verdict.attempts) {
    const bool troubled =
        attempt.status == Status::kDiverged || attempt.status == Status::kRecovered;
    if (troubled != attempt.onset.has_value()) return "trouble, and only trouble, has an onset";
    if (attempt.confirmed && attempt.status != Status::kDiverged)
      return "only a divergence is confirmed";
    if (attempt.may_stop && !attempt.confirmed) return "only what is confirmed may stop a job";
    if (attempt.records < 0 || attempt.records > verdict.total_records) return "records add up";
    if (attempt.onset && attempt.onset->position.step && attempt.last_finite &&
        is_at_or_before(attempt.onset->position, attempt.last_finite->position)) {
      return "the last finite record is before the onset";
    }
  }
  return "";
}

}  // namespace nanwatch
