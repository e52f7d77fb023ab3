#pragma once

#include <span>
#include <vector>

#include "model/verdict.h"
#include "resume/listing/listing.h"
#include "util/json.h"

namespace nanwatch {

// What the page overlays until the reader names others: the lowest few ranks that print records,
// and the one that went bad first. Ascending, and empty unless there are two.
[[nodiscard]] std::vector<Rank> overlaid_ranks(const Attempt& attempt);

// All that the page shows of a run, but for its series. Its shape is `View` in page/types.d.ts.
[[nodiscard]] Json page_view(const Verdict& verdict, std::span<const ListedCheckpoint> checkpoints);

}  // namespace nanwatch
