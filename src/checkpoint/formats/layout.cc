#include "checkpoint/formats/layout.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "checkpoint/formats/dcp.h"
#include "checkpoint/formats/shard.h"
#include "util/error.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

enum class FileFormat { kTorchZip, kTorchLegacy, kSafetensors, kBundleIndex, kUnknown };

std::string head_of(ByteSource& file) {
  return file.text(0, std::min<std::uint64_t>(file.size(), 32));
}

FileFormat format_of(ByteSource& file) {
  const std::string head = head_of(file);
  if (head.starts_with("PK\x03\x04")) return FileFormat::kTorchZip;
  if (head.starts_with('\x80') &&
      head.find("\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19") != std::string::npos) {
    return FileFormat::kTorchLegacy;
  }
  // The same number, as pickle protocols 0 and 1 spell it.
  if (head.starts_with("L119547037146038801333356L\n")) return FileFormat::kTorchLegacy;
  // The format has no signature, but no header's length fills the high bytes of its field.
  if (head.size() > 8 && head.substr(5, 4) == "\0\0\0{"sv) return FileFormat::kSafetensors;
  if (file.size() >= 48 && file.text(file.size() - 8, 8) == "\x57\xFB\x80\x8B\x24\x75\x47\xDB") {
    return FileFormat::kBundleIndex;
  }
  return FileFormat::kUnknown;
}

// What people pass by mistake, or are left with after a failed copy.
std::string_view describe_unknown(std::string_view head) {
  if (head.starts_with("version https://git-lfs")) {
    return "a Git LFS pointer, not the checkpoint itself; run git lfs pull";
  }
  if (head.starts_with("\x1F\x8B")) return "compressed with gzip; unpack it first";
  if (head.starts_with("\x89HDF")) return "an HDF5 file, which nanwatch does not read";
  if (head.find_first_not_of('\0') == std::string_view::npos) {
    return "starts with zeros: corrupt or still being written";
  }
  if (head.starts_with('\x80')) return "a plain pickle, not written by torch.save";
  return "not a torch.save, safetensors, torch.distributed.checkpoint or TensorFlow file";
}

// Checks that pieces are all there: an intact index proves nothing about the data.
class ShardSizes {
 public:
  explicit ShardSizes(fs::path folder) : folder_(std::move(folder)) {}

  void require(const TensorPiece& piece) {
    const auto [known, is_new] = sizes_.try_emplace(piece.file);
    if (!is_new && checked_add(piece.storage.offset, piece.storage.size) <= known->second) return;
    known->second = from_shard(folder_ / piece.file, [&](ByteSource& shard) {
      check_fits(piece.storage, shard.size());
      return shard.size();
    });
  }

 private:
  fs::path folder_;
  std::map<std::string, std::uint64_t> sizes_;
};

FileLayout read_bundle(ByteSource& file, const fs::path& path) {
  BundleLayout bundle = read_bundle_index(file, path.stem());
  ShardSizes sizes(path.parent_path());
  for (const TensorPiece& piece : bundle.others) sizes.require(piece);
  if (const std::optional<TensorPiece>& step = bundle.global_step) {
    bundle.layout.mark.step = from_shard(path.parent_path() / step->file, [&](ByteSource& shard) {
      return little_endian(shard.text(step->storage.offset, step->storage.size));
    });
  }
  return std::move(bundle.layout);
}

FileLayout read_single(ByteSource& file, const fs::path& path) {
  if (file.size() == 0) throw Error("empty: the save failed or is still being written");
  const FileFormat kind = format_of(file);
  if (kind == FileFormat::kTorchZip) return read_torch_zip(file);
  if (kind == FileFormat::kTorchLegacy) return read_torch_legacy(file);
  if (kind == FileFormat::kSafetensors) return read_safetensors(file);
  if (kind == FileFormat::kBundleIndex || path.extension() == ".index")
    return read_bundle(file, path);
  if (path.string().ends_with(".metadata")) return read_dcp(file, path.parent_path());
  throw Error("{}", describe_unknown(head_of(file)));
}

FileLayout read_indexed(ByteSource& index, const fs::path& folder) {
  FileLayout whole;
  for (const std::string& name : read_shard_index(index)) {
    const fs::path path = folder / name;
    FileLayout part = from_shard(path, [&](ByteSource& shard) { return read_single(shard, path); });
    for (TensorLayout& tensor : part.tensors) {
      for (TensorPiece& piece : tensor.pieces) {
        if (piece.file.empty()) piece.file = name;
      }
      whole.tensors.push_back(std::move(tensor));
    }
    whole.notes.insert(whole.notes.end(), part.notes.begin(), part.notes.end());
  }
  return whole;
}

}  // namespace

void check_shard_name(const std::string& name) {
  const fs::path path(name);
  if (name.empty() || name.find('\0') != std::string::npos || path.is_absolute() ||
      std::count(path.begin(), path.end(), "..") > 0) {
    throw Error("corrupt: it names the shard '{}', outside its folder", name);
  }
}

FileLayout read_layout(const std::string& path) {
  FileSource file(path);
  const fs::path folder = fs::path(path).parent_path();
  FileLayout layout =
      path.ends_with(".index.json") ? read_indexed(file, folder) : read_single(file, path);
  ShardSizes sizes(folder);
  for (TensorLayout& tensor : layout.tensors) {
    for (TensorPiece& piece : tensor.pieces) {
      if (!piece.file.empty()) sizes.require(piece);
      piece.file = piece.file.empty() ? path : (folder / piece.file).string();
    }
  }
  return layout;
}

bool has_checkpoint_signature(const std::string& path) {
  try {
    FileSource file(path);
    return format_of(file) != FileFormat::kUnknown;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace nanwatch
