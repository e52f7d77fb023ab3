#include "checkpoint/formats/layout.h"
#include "reader_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace nanwatch;
  MemorySource file = source_of(data, size);
  check_reader(file, read_safetensors);
  check_reader(file,
               [](ByteSource& index) { return FileLayout{.notes = read_shard_index(index)}; });
  return 0;
}
