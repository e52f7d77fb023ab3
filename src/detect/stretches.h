#pragma once

#include <string_view>

#include "detect/segment.h"
#include "detect/signs.h"

namespace nanwatch {

// Opens, extends and ends the segment's stretches for one record, before the record is otherwise
// added. A record that does not `advance` can start or extend a stretch but never end one. Returns
// whether a stretch began, ended, fired a rule or was confirmed.
bool track_stretches(Segment& segment, const Record& record, const Signs& signs, const Rules& rules,
                     bool advances);

// Call on a NaN in validation. Beside it, a loss of 0 is a NaN that the trainer has masked, even if
// it has never been anything else. Returns whether that is the case.
bool bear_out_zero_loss(Segment& segment, const Rules& rules);

[[nodiscard]] constexpr std::uint32_t bit_of(RuleId sign) {
  return std::uint32_t{1} << static_cast<unsigned>(sign);
}

// The rules that have fired in the stretch and for which it has now lasted long enough.
[[nodiscard]] std::uint32_t confirmed_by(const Stretch& stretch, const Rules& rules);

// "the loss is exactly 0"
[[nodiscard]] std::string_view sign_text(RuleId sign);
[[nodiscard]] Evidence evidence_of(RuleId sign);

}  // namespace nanwatch
