#include <zlib.h>

#include <algorithm>

#include "checkpoint/formats/torch_object.h"
#include "checkpoint/formats/zip_range.h"
#include "util/text.h"

namespace nanwatch {
namespace {

Error big_endian() { return Error("saved on a big-endian machine, which nanwatch does not read"); }

// A changed byte in the pickle can change a shape and still parse. torch.save puts each member's
// CRC right after its data, or 0 when told not to compute any.
void check_crc(ByteSource& file, const Extent& member) {
  const std::uint64_t end = member.offset + member.size;
  if (member.deflated || end + 8 > file.size()) return;
  const std::string descriptor = file.text(end, 8);
  const std::uint64_t expected = little_endian(descriptor.substr(4));
  if (!descriptor.starts_with("PK\x07\x08") || expected == 0) return;
  uLong crc = 0;
  for (std::uint64_t at = member.offset; at < end;) {
    const std::string block = file.text(at, std::min<std::uint64_t>(65536, end - at));
    crc = crc32(crc, reinterpret_cast<const Bytef*>(block.data()), block.size());
    at += block.size();
  }
  if (crc != expected) throw Error("corrupt: data.pkl does not match its checksum");
}

// By their names below the root folder, which is called after the file as it was first saved.
std::map<std::string, Extent> members_of(ByteSource& file) {
  const std::vector<ZipMember> listed = list_zip(file);
  std::map<std::string, Extent> members;
  if (listed.empty()) return members;
  const std::string root = listed[0].name.substr(0, listed[0].name.find('/') + 1);
  for (const ZipMember& member : listed) {
    if (member.name.starts_with(root)) members[member.name.substr(root.size())] = member.data;
  }
  return members;
}

}  // namespace

FileLayout read_torch_zip(ByteSource& file) {
  const std::map<std::string, Extent> members = members_of(file);
  const auto object = members.find("data.pkl");
  if (object == members.end()) throw Error("a zip without data.pkl, not written by torch.save");
  if (const auto order = members.find("byteorder"); order != members.end()) {
    if (open_extent(file, order->second)->text(0, 3) == "big") throw big_endian();
  }
  if (object->second.size > kMaxPickleBytes) throw Error("the pickle is over the limit of 1 GiB");
  check_crc(file, object->second);
  const Pickle pickle(*open_extent(file, object->second), 0);

  std::map<std::string, Extent> storages;
  for (const PickleNode* node : pickle.persistent_ids()) {
    const std::optional<StorageId> id = storage_id(*node);
    if (!id) continue;
    const auto member = members.find("data/" + id->key);
    if (member == members.end() || member->second.size < id->bytes) {
      throw Error("corrupt: the storage data/{} is missing or short", shortened(id->key, 60));
    }
    storages[id->key] = member->second;
  }
  FileLayout layout = torch_layout(pickle, storages);
  if (members.lower_bound("constants/") != members.lower_bound("constants0")) {
    layout.notes.emplace_back("the constants of this TorchScript archive were not checked");
  }
  return layout;
}

FileLayout read_torch_legacy(ByteSource& file) {
  const Pickle magic(file, 0);
  const Pickle version(file, magic.end());
  const Pickle machine(file, version.end());
  if (machine.root().at("little_endian").count() == 0) throw big_endian();
  const Pickle object(file, machine.end());
  const Pickle keys(file, object.end());

  std::map<std::string, StorageId> ids;
  for (const PickleNode* node : object.persistent_ids()) {
    if (const std::optional<StorageId> id = storage_id(*node)) ids.emplace(id->key, *id);
  }
  // The storages follow back to back, each after its number of elements.
  std::map<std::string, Extent> storages;
  std::uint64_t offset = keys.end();
  for (const PickleNode* key : keys.root().items) {
    const auto known = ids.find(key->as_key(0));
    if (known == ids.end()) throw Error("corrupt: it holds a storage that nothing uses");
    const StorageId& id = known->second;
    const Extent storage{.offset = offset + 8, .size = id.bytes};
    check_fits(storage, file.size());
    if (little_endian(file.text(offset, 8)) != id.bytes / id.element_bytes) {
      throw Error("corrupt: a storage has the wrong size at byte {}", offset);
    }
    storages[id.key] = storage;
    offset = storage.offset + storage.size;
  }
  if (storages.size() != ids.size()) throw Error("corrupt: a storage is missing");
  return torch_layout(object, storages);
}

}  // namespace nanwatch
