#include <map>

#include "bundle.pb.h"
#include "checkpoint/formats/layout.h"
#include "checkpoint/formats/table_rows.h"
#include "util/error.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kMaxIndexBytes = 100'000'000;
constexpr int kInt32 = 3;
constexpr int kInt64 = 9;

Shape shape_of(const bundle::Entry& entry) {
  Shape shape;
  for (const bundle::Dimension& dimension : entry.shape().dim()) {
    if (dimension.size() < 0) throw Error("corrupt: a tensor has a negative size");
    shape.push_back(dimension.size());
  }
  return shape;
}

TensorPiece piece_of(const bundle::Entry& entry, const std::string& prefix, int shards) {
  if (entry.shard_id() < 0 || entry.shard_id() >= shards || entry.offset() < 0 ||
      entry.size() < 0) {
    throw Error("corrupt: a tensor lies outside the data files");
  }
  return {.file = fmt::format("{}.data-{:05}-of-{:05}", prefix, entry.shard_id(), shards),
          .storage = {static_cast<std::uint64_t>(entry.offset()),
                      static_cast<std::uint64_t>(entry.size())}};
}

bool is_global_step(std::string_view key, const bundle::Entry& entry) {
  return (key == "global_step" || key == "step/.ATTRIBUTES/VARIABLE_VALUE") &&
         ((entry.dtype() == kInt64 && entry.size() == 8) ||
          (entry.dtype() == kInt32 && entry.size() == 4));
}

int shard_count(const TableRows& table) {
  bundle::Header header;
  if (table.rows.empty() || !table.rows[0].first.empty() ||
      !header.ParseFromString(table.rows[0].second)) {
    throw Error("a LevelDB table, but not a TensorFlow V2 index");
  }
  if (header.endianness() != 0) {
    throw Error("saved on a big-endian machine, which nanwatch does not read");
  }
  return header.num_shards();
}

// A partitioned tensor's own entry has no data, and would pass as clean without its slices.
void check_whole(const TensorLayout& tensor) {
  std::uint64_t elements = 0;
  for (const TensorPiece& piece : tensor.pieces) elements = checked_add(elements, piece.view.run);
  if (elements != element_count(tensor.shape)) {
    throw Error("corrupt: the slices of '{}' do not add up", shortened(tensor.name, 200));
  }
}

}  // namespace

BundleLayout read_bundle_index(ByteSource& file, const std::string& prefix) {
  if (file.size() > kMaxIndexBytes) {
    throw Error("an index of {} bytes is over the limit of {}", file.size(), kMaxIndexBytes);
  }
  const TableRows table = read_table(file.text(0, file.size()));
  if (!table.problem.empty()) throw Error("truncated or corrupt index: {}", table.problem);
  const int shards = shard_count(table);

  BundleLayout result;
  // The key of a slice is a zero byte, the tensor's name, 00 01, and the slice's bounds. So slices
  // come before the tensors that they belong to.
  std::map<std::string, std::vector<TensorPiece>> slices;
  for (std::size_t row = 1; row < table.rows.size(); ++row) {
    const auto& [key, value] = table.rows[row];
    bundle::Entry entry;
    if (!entry.ParseFromString(value)) throw Error("corrupt: an entry of the index is malformed");
    TensorPiece piece = piece_of(entry, prefix, shards);
    const Dtype* dtype = find_dtype(&Dtype::tensorflow, entry.dtype());
    if (dtype == nullptr) {
      if (is_global_step(key, entry)) result.global_step = piece;
      result.others.push_back(std::move(piece));
      continue;
    }
    TensorLayout tensor{key, dtype, shape_of(entry)};
    if (entry.slices_size() > 0) {
      tensor.pieces = std::move(slices[key]);
      slices.erase(key);
    } else {
      piece.view.run = element_count(tensor.shape);
      tensor.pieces = {piece};
    }
    for (const TensorPiece& part : tensor.pieces) {
      if (part.view.run * dtype->format.element_bytes() != part.storage.size) {
        throw Error("corrupt: the shape of '{}' does not match its data", shortened(key, 200));
      }
    }
    if (key.starts_with('\0')) {
      slices[key.substr(1, key.find("\0\1"sv, 1) - 1)].push_back(std::move(piece));
    } else {
      check_whole(tensor);
      result.layout.tensors.push_back(std::move(tensor));
    }
  }
  if (!slices.empty()) throw Error("corrupt: a slice belongs to no tensor");
  return result;
}

}  // namespace nanwatch
