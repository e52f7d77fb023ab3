#include "checkpoint/formats/dcp.h"

#include <algorithm>
#include <utility>

#include "checkpoint/formats/shard.h"
#include "util/error.h"
#include "util/text.h"

namespace nanwatch {
namespace {

void add_object_tensors(ByteSource& file, const std::string& file_name, DcpMetadata& metadata) {
  std::uint64_t total = 0;
  for (const auto& [name, extent] : metadata.objects.at(file_name)) {
    check_fits(extent, file.size());
    total += extent.size;
    if (total > file.size()) throw Error("corrupt: its items overlap");
    const std::unique_ptr<ByteSource> object = open_extent(file, extent);
    if (extent.size < 4 || object->text(0, 4) != "PK\x03\x04") {
      metadata.unreadable_objects.push_back(name);
      continue;
    }
    FileLayout inside = read_torch_zip(*object);
    for (TensorLayout& tensor : inside.tensors) {
      tensor.name = tensor.name.empty() ? name : name + '/' + tensor.name;
      tensor.pieces[0].file = file_name;
      tensor.pieces[0].storage.offset += extent.offset;
      metadata.layout.tensors.push_back(std::move(tensor));
    }
    for (const std::string& note : inside.notes) {
      metadata.layout.notes.push_back(fmt::format("in '{}': {}", name, note));
    }
  }
}

// With SerializationFormat.SAFETENSORS, all of a file's tensors follow its objects as one
// safetensors file. `.metadata` gives each the offset of that whole, and the size of its own bare
// data.
class EmbeddedSafetensors {
 public:
  EmbeddedSafetensors(const std::filesystem::path& path, std::uint64_t start) : start_(start) {
    FileLayout layout = from_shard(path, [&](ByteSource& file) {
      check_fits({.offset = start}, file.size());
      return read_safetensors(*open_extent(file, {start, file.size() - start}));
    });
    for (TensorLayout& tensor : layout.tensors) tensors_[tensor.name] = std::move(tensor);
  }

  // Each key can be taken once: of two chunks of one tensor, the file holds only the last.
  Extent take(const std::string& key, const Dtype* dtype, const Extent& listed) {
    const auto found = tensors_.extract(key);
    if (!found || listed.offset != start_ || found.mapped().dtype != dtype ||
        found.mapped().pieces[0].storage.size != listed.size) {
      throw Error("corrupt: a chunk of '{}' is not what .metadata says", shortened(key, 200));
    }
    return {start_ + found.mapped().pieces[0].storage.offset, listed.size};
  }

 private:
  std::uint64_t start_;
  std::map<std::string, TensorLayout> tensors_;
};

void locate_safetensors(DcpMetadata& metadata, const std::filesystem::path& folder) {
  std::map<std::string, EmbeddedSafetensors> files;
  for (std::size_t i = 0; i < metadata.keys.size(); ++i) {
    TensorLayout& tensor = metadata.layout.tensors[i];
    for (TensorPiece& piece : tensor.pieces) {
      // A torch.save archive is always longer than the data in it.
      if (piece.storage.size != piece.view.run * tensor.dtype->format.element_bytes()) continue;
      const auto file =
          files.try_emplace(piece.file, folder / piece.file, piece.storage.offset).first;
      piece.storage = file->second.take(metadata.keys[i], tensor.dtype, piece.storage);
      piece.archived = false;
    }
  }
}

}  // namespace

FileLayout read_dcp(ByteSource& metadata, const std::filesystem::path& folder) {
  DcpMetadata listed = read_dcp_metadata(metadata);
  locate_safetensors(listed, folder);
  for (const auto& objects : listed.objects) {
    from_shard(folder / objects.first,
               [&](ByteSource& file) { add_object_tensors(file, objects.first, listed); });
  }
  if (const std::vector<std::string>& names = listed.unreadable_objects; !names.empty()) {
    listed.layout.notes.push_back(
        fmt::format("items stored as raw bytes, which were not checked: {}, such as '{}'",
                    names.size(), names[0]));
  }
  return std::move(listed.layout);
}

}  // namespace nanwatch
