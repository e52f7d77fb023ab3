#pragma once

#include <string>

#include "model/verdict.h"
#include "util/json.h"

namespace nanwatch {

// The curves that a report carries in place of a server: each metric of the latest attempt and the
// loss of each before it, over all ranks, with more detail around the onset. Its shape is
// `PackedSeries[]` in page/types.d.ts.
[[nodiscard]] Json report_series(const Verdict& verdict, const std::string& database);

}  // namespace nanwatch
