#include <set>
#include <unordered_map>

#include "checkpoint/formats/dcp.h"
#include "checkpoint/formats/torch_object.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using Entries = std::vector<std::pair<const PickleNode*, const PickleNode*>>;

Entries entries_of(const PickleNode* dict) {
  Entries entries;
  for (std::size_t i = 0; dict != nullptr && dict->keyed && i < dict->items.size(); i += 2) {
    entries.emplace_back(dict->items[i], dict->items[i + 1]);
  }
  return entries;
}

// The planner flattens nested dicts into dotted names, and keeps the keys that each came from.
std::unordered_map<std::string, std::string> nested_names(const PickleNode& root) {
  std::unordered_map<std::string, std::string> names;
  for (const auto& [flat, keys] : entries_of(root.find("planner_data"))) {
    if (keys->items.empty() || keys->items.size() > kMaxPickleDepth) continue;
    std::string name;
    for (const PickleNode* key : keys->items) name += '/' + key->as_key(0);
    names[flat->text] = name.substr(1);
  }
  return names;
}

const Dtype* dtype_of(const PickleNode& tensor) {
  const PickleNode& properties = tensor.at("properties");
  if (const PickleNode* named = properties.find("dtype")) return torch_dtype(*named);
  if (properties.state == nullptr) throw Error("corrupt: a tensor has no properties");
  return torch_dtype(properties.state->at(0));
}

// A tensor's chunks by their offsets within it, until the place of each has been found.
struct PendingChunks {
  std::size_t tensor;
  std::map<Shape, std::uint64_t> elements;
};

// Such as "stream.zstd"; null for plain data.
const PickleNode* encoding_of(const PickleNode& place) {
  const PickleNode* transforms = place.find("transform_descriptors");
  return transforms == nullptr || transforms->items.empty() ? nullptr : transforms->items[0];
}

TensorPiece piece_at(const PickleNode& place, std::uint64_t elements) {
  if (const PickleNode* encoding = encoding_of(place)) {
    throw Error("its data is encoded with {}, which nanwatch does not read",
                shortened(encoding->text, 60));
  }
  TensorPiece piece{.file = place.at("relative_path").text,
                    .storage = {place.at("offset").count(), place.at("length").count()},
                    .view = {.run = elements},
                    .archived = true};
  check_shard_name(piece.file);
  return piece;
}

}  // namespace

DcpMetadata read_dcp_metadata(ByteSource& file) {
  const Pickle pickle(file, 0);
  const PickleNode& root = pickle.root();
  const std::unordered_map<std::string, std::string> names = nested_names(root);
  const auto full_name = [&](const std::string& key) {
    const auto nested = names.find(key);
    return nested == names.end() ? key : nested->second;
  };

  DcpMetadata metadata;
  FileLayout& layout = metadata.layout;
  std::set<std::string> pending_objects;
  std::unordered_map<std::string, PendingChunks> pending;
  std::uint64_t chunks = 0;
  for (const auto& [key, tensor] : entries_of(&root.at("state_dict_metadata"))) {
    if (tensor->find("chunks") == nullptr) {
      pending_objects.insert(key->text);
      continue;
    }
    const Dtype* dtype = dtype_of(*tensor);
    if (dtype == nullptr) continue;
    PendingChunks& waiting = pending[key->text] = {.tensor = layout.tensors.size()};
    for (const PickleNode* chunk : tensor->at("chunks").items) {
      // Each takes several bytes to describe, unless one list is shared to waste our time.
      if (++chunks > file.size()) throw Error("corrupt: it lists more chunks than it has room for");
      const std::uint64_t elements = element_count(chunk->at("sizes").counts());
      if (elements > 0) waiting.elements[chunk->at("offsets").counts()] = elements;
    }
    layout.tensors.push_back({full_name(key->text), dtype, tensor->at("size").counts()});
    metadata.keys.push_back(key->text);
  }

  for (const auto& [index, place] : entries_of(&root.at("storage_data"))) {
    const std::string& key = index->at("fqn").text;
    if (encoding_of(*place) == nullptr && pending_objects.erase(key) > 0) {
      const TensorPiece object = piece_at(*place, 0);
      metadata.objects[object.file].push_back({full_name(key), object.storage});
    }
    const auto waiting = pending.find(key);
    if (waiting == pending.end()) continue;
    const auto chunk = waiting->second.elements.extract(index->at("offset").counts());
    if (!chunk) continue;
    layout.tensors[waiting->second.tensor].pieces.push_back(piece_at(*place, chunk.mapped()));
  }
  for (const auto& [name, waiting] : pending) {
    if (!waiting.elements.empty()) throw Error("corrupt: a chunk of '{}' is in no file", name);
  }
  for (const std::string& key : pending_objects)
    metadata.unreadable_objects.push_back(full_name(key));
  return metadata;
}

}  // namespace nanwatch
