#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/formats/byte_source.h"
#include "checkpoint/formats/dtype.h"
#include "checkpoint/formats/progress_mark.h"
#include "checkpoint/formats/view.h"

namespace nanwatch {

// Where a tensor, or one shard of it, lies.
struct TensorPiece {
  std::string file;  // A name in the folder of the file that was read; empty for that file itself.
  Extent storage;
  TensorView view;
  // `storage` is a whole torch.save archive of one tensor, and `view` gives only its size. A large
  // job writes millions, so each is opened by the thread that counts it.
  bool archived = false;
};

struct TensorLayout {
  std::string name;
  const Dtype* dtype;
  Shape shape;
  std::vector<TensorPiece> pieces;
};

// What a reader learns from a file's headers, before any tensor data is read.
struct FileLayout {
  std::vector<TensorLayout> tensors;  // Floating and complex ones only.
  ProgressMark mark;
  std::vector<std::string> notes;  // What could not be checked, or only roughly.
};

// The readers. Each throws an Error that says what is wrong with the file, without naming it.
// None runs anything from the file, and none trusts a number in it.

// torch.save in its zip form, which may be a range within a larger file.
[[nodiscard]] FileLayout read_torch_zip(ByteSource& file);
[[nodiscard]] FileLayout read_torch_legacy(ByteSource& file);
[[nodiscard]] FileLayout read_safetensors(ByteSource& file);

// The `.index` of a TensorFlow V2 bundle whose files are called `prefix`.*.
struct BundleLayout {
  FileLayout layout;
  std::vector<TensorPiece> others;         // Entries that hold no floats, but have to be there.
  std::optional<TensorPiece> global_step;  // An integer.
};
[[nodiscard]] BundleLayout read_bundle_index(ByteSource& file, const std::string& prefix);

// The files that a `*.index.json` spreads a model over.
[[nodiscard]] std::vector<std::string> read_shard_index(ByteSource& file);

// Throws unless `name`, which came out of a file, stays within that file's folder.
void check_shard_name(const std::string& name);

// Whichever reader the content of `path` calls for. Pieces name their files by whole paths.
[[nodiscard]] FileLayout read_layout(const std::string& path);

// Whether the content starts or ends as one of these formats does. False when it cannot be read.
[[nodiscard]] bool has_checkpoint_signature(const std::string& path);

}  // namespace nanwatch
