#pragma once

#include <string>

#include "model/verdict.h"
#include "util/json.h"

namespace nanwatch {

// The curves that a report carries in place of a server: each metric of the latest attempt and the
// loss of each before it, over all ranks and with more detail around the onset, and the loss of
// each overlaid rank. Its shape is `PackedSeries[]` in page/sources.d.ts. The runs of one page
// share its room.
[[nodiscard]] Json report_series(const Verdict& verdict, const std::string& database,
                                 std::size_t runs_on_page = 1);

}  // namespace nanwatch
