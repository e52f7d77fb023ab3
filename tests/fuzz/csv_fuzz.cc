// CSV, below a header.

#include "decode/metrics/metric_decoders.h"
#include "metric_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  nanwatch::check_metric_decoder("csv", "step,loss,lr\n1,2,3\n" + bytes);
  return 0;
}
