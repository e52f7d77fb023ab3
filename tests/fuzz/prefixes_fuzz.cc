// Prefixes, torn lines and every built-in parser: warm caches give what cold ones give.
// parsers/ and sample_logs/ are good seeds.

#include <cstdlib>

#include "decode/parsing.h"
#include "decode/text/log_parser.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string log(data, data + size);
  nanwatch::Parsing warm;
  warm.caches.lines_before_memo = 0;
  if (warm.read_all(log) != nanwatch::entries_without_caches(log, 16)) std::abort();
  return 0;
}
