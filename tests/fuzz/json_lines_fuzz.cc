// JSON lines, starting inside a record.

#include "decode/metrics/metric_decoders.h"
#include "metric_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  nanwatch::check_metric_decoder("jsonl", R"({"step":1,"loss":)" + bytes);
  return 0;
}
