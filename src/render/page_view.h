#pragma once

#include "model/verdict.h"
#include "util/json.h"

namespace nanwatch {

// All that the page shows of a run, but for its series. Its shape is `View` in page/types.d.ts.
[[nodiscard]] Json page_view(const Verdict& verdict);

}  // namespace nanwatch
