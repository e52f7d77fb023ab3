#pragma once

#include <vector>

#include "decode/metrics/metric_names.h"
#include "decode/text/catalog.h"
#include "record/decoder.h"

namespace nanwatch {

// Every kind of metric file. `catalog` says which paths give a rank. Both arguments must outlive
// the result.
[[nodiscard]] std::vector<DecoderKind> metric_decoders(const MetricNames& names,
                                                       const Catalog& catalog);

}  // namespace nanwatch
