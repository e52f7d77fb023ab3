// Event files. No mutation keeps a checksum right, so the input is also put inside sound records.

#include "../metrics/event_files.h"
#include "decode/metrics/metric_decoders.h"
#include "metric_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  nanwatch::check_metric_decoder(
      "tensorboard",
      nanwatch::events::framed(bytes) + nanwatch::events::value("loss", 1, bytes) + bytes);
  return 0;
}
