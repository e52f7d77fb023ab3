// Compiled without RTTI, as LevelDB itself is by default: a subclass would not link otherwise.

#include "checkpoint/formats/table_rows.h"

#include <google/protobuf/io/coded_stream.h>
#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>

#include <memory>

namespace nanwatch {
namespace {

class MemoryFile final : public leveldb::RandomAccessFile {
 public:
  explicit MemoryFile(std::string_view bytes) : bytes_(bytes) {}

  leveldb::Status Read(std::uint64_t offset, std::size_t count, leveldb::Slice* result,
                       char* /*scratch*/) const override {
    if (offset > bytes_.size() || count > bytes_.size() - offset) {
      return leveldb::Status::Corruption("a block lies outside the file");
    }
    *result = leveldb::Slice(bytes_.data() + offset, count);
    return leveldb::Status::OK();
  }

 private:
  std::string_view bytes_;
};

// The footer has no checksum, and LevelDB allocates whatever size its four numbers ask for.
bool footer_is_plausible(std::string_view bytes) {
  constexpr int kFooterBytes = 48;
  if (bytes.size() < kFooterBytes) return false;
  google::protobuf::io::CodedInputStream footer(
      reinterpret_cast<const std::uint8_t*>(bytes.data() + bytes.size() - kFooterBytes),
      kFooterBytes);
  for (int i = 0; i < 4; ++i) {
    std::uint64_t number = 0;
    if (!footer.ReadVarint64(&number) || number > bytes.size()) return false;
  }
  return true;
}

}  // namespace

TableRows read_table(std::string_view bytes) {
  if (!footer_is_plausible(bytes)) return {.problem = "it has no valid footer"};
  MemoryFile file(bytes);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  const leveldb::Status status = leveldb::Table::Open(options, &file, bytes.size(), &opened);
  if (!status.ok()) return {.problem = status.ToString()};
  const std::unique_ptr<leveldb::Table> table(opened);

  leveldb::ReadOptions read_options;
  read_options.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> row(table->NewIterator(read_options));
  TableRows result;
  std::size_t total = 0;
  for (row->SeekToFirst(); row->Valid(); row->Next()) {
    // Keys share their prefixes, so a small table can unfold into a huge one.
    total += row->key().size() + row->value().size();
    if (total > 64 * bytes.size()) return {.problem = "its keys are implausibly long"};
    result.rows.emplace_back(row->key().ToString(), row->value().ToString());
  }
  // The iterator skips a damaged block and goes on, which would leave a short list.
  if (!row->status().ok()) result.problem = row->status().ToString();
  return result;
}

}  // namespace nanwatch
