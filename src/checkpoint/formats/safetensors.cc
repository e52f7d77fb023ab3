#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "checkpoint/formats/layout.h"
#include "util/error.h"
#include "util/text.h"

namespace nanwatch {
namespace {

// Not the project's Json, whose ordered keys make a header of n tensors cost n squared.
using Header = nlohmann::json;

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // As in the safetensors library.

Header parse_object(ByteSource& file, std::uint64_t offset, std::uint64_t size) {
  if (size > kMaxHeaderBytes) {
    throw Error("a header of {} bytes is over the limit of {}", size, kMaxHeaderBytes);
  }
  Header header = Header::parse(file.text(offset, size), nullptr, false);
  if (!header.is_object()) throw Error("corrupt: the header is not a JSON object");
  return header;
}

Shape numbers_at(const Header& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), std::mem_fn(&Header::is_number_unsigned))) {
    throw Error("corrupt: a tensor has no valid {}", key);
  }
  return list->get<Shape>();
}

bool cannot_hold_nan(std::string_view dtype) {
  constexpr std::string_view kTypes[] = {"BOOL", "I8",  "U8",  "I16", "U16",     "I32",
                                         "U32",  "I64", "U64", "F4",  "F6_E2M3", "F6_E3M2"};
  return std::ranges::count(kTypes, dtype) > 0;
}

// The format has no checksum, but its tensors have to cover the data exactly.
void check_coverage(std::vector<Shape> ranges, std::uint64_t start, std::uint64_t file_size) {
  std::ranges::sort(ranges);
  std::uint64_t end = 0;
  for (const Shape& range : ranges) {
    if (range[0] != end) throw Error("corrupt: its tensors overlap or leave a gap");
    end = range[1];
  }
  check_fits({start, end}, file_size);
  if (start + end < file_size) {
    throw Error("corrupt: {} bytes follow its last tensor", file_size - start - end);
  }
}

}  // namespace

FileLayout read_safetensors(ByteSource& file) {
  const std::uint64_t header_size = little_endian(file.text(0, 8));
  const Header header = parse_object(file, 8, header_size);
  const std::uint64_t start = 8 + header_size;

  FileLayout layout;
  std::vector<Shape> ranges;
  for (const auto& [name, entry] : header.get_ref<const Header::object_t&>()) {
    if (name == "__metadata__") continue;
    const Shape& range = ranges.emplace_back(numbers_at(entry, "data_offsets"));
    const auto type = entry.find("dtype");
    if (range.size() != 2 || range[0] > range[1] || type == entry.end() || !type->is_string()) {
      throw Error("corrupt: the entry of '{}' is malformed", shortened(name, 200));
    }
    const auto& type_name = type->get_ref<const std::string&>();
    if (cannot_hold_nan(type_name)) continue;
    const Dtype* dtype = find_dtype(&Dtype::safetensors, type_name);
    if (dtype == nullptr) throw Error("unknown dtype '{}'", shortened(type_name, 60));

    Shape shape = numbers_at(entry, "shape");
    const TensorPiece piece{.storage = {checked_add(start, range[0]), range[1] - range[0]},
                            .view = {.run = element_count(shape)}};
    if (piece.view.run * dtype->format.element_bytes() != piece.storage.size) {
      throw Error("corrupt: the shape of '{}' does not match its data", shortened(name, 200));
    }
    layout.tensors.push_back({name, dtype, std::move(shape), {piece}});
  }
  check_coverage(std::move(ranges), start, file.size());
  // In file order, which a disk reads fastest.
  std::ranges::sort(layout.tensors, {},
                    [](const TensorLayout& t) { return t.pieces[0].storage.offset; });
  return layout;
}

std::vector<std::string> read_shard_index(ByteSource& file) {
  const Header index = parse_object(file, 0, file.size());
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object()) throw Error("the index has no weight_map");
  std::set<std::string> shards;
  for (const Header& shard : *map) {
    if (!shard.is_string()) throw Error("corrupt: the weight_map holds more than file names");
    check_shard_name(*shards.insert(shard.get<std::string>()).first);
  }
  return {shards.begin(), shards.end()};
}

}  // namespace nanwatch
