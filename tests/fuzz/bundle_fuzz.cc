#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include <map>

#include "checkpoint/formats/layout.h"
#include "reader_checks.h"

namespace {

struct StringFile final : leveldb::WritableFile {
  std::string bytes;

  leveldb::Status Append(const leveldb::Slice& data) override {
    bytes.append(data.data(), data.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }
};

// A mutated table fails its checksums, so the input is also taken as the rows of a sound one: keys
// and values in turn, each after a byte that gives its length.
std::string table_of(std::string_view input) {
  const auto next = [&] {
    const std::string_view field = input.substr(1, static_cast<unsigned char>(input[0]));
    input.remove_prefix(1 + field.size());
    return field;
  };
  std::map<std::string_view, std::string_view> rows;
  while (!input.empty()) {
    const std::string_view key = next();
    if (!input.empty()) rows[key] = next();
  }
  StringFile file;
  leveldb::TableBuilder builder({}, &file);
  for (const auto& [key, value] : rows) {
    builder.Add({key.data(), key.size()}, {value.data(), value.size()});
  }
  builder.Finish();
  return file.bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace nanwatch;
  for (MemorySource file : {source_of(data, size),
                            MemorySource(table_of({reinterpret_cast<const char*>(data), size}))}) {
    check_reader(file, [](ByteSource& index) { return read_bundle_index(index, "m").layout; });
  }
  return 0;
}
