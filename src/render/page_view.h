#pragma once

#include <span>

#include "model/verdict.h"
#include "resume/listing/listing.h"
#include "util/json.h"

namespace nanwatch {

// All that the page shows of a run, but for its series. Its shape is `View` in page/types.d.ts.
[[nodiscard]] Json page_view(const Verdict& verdict, std::span<const ListedCheckpoint> checkpoints);

}  // namespace nanwatch
