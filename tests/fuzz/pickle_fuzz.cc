// The pickle interpreter and both of its users, with no checksum in the way.

#include "checkpoint/formats/dcp.h"
#include "checkpoint/formats/layout.h"
#include "reader_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  nanwatch::MemorySource file = nanwatch::source_of(data, size);
  nanwatch::check_reader(file, nanwatch::read_torch_legacy);
  nanwatch::check_reader(file, [](nanwatch::ByteSource& metadata) {
    return nanwatch::read_dcp_metadata(metadata).layout;
  });
  return 0;
}
