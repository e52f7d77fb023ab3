#pragma once

#include <map>
#include <optional>
#include <string>

#include "checkpoint/formats/layout.h"
#include "checkpoint/formats/pickle.h"

namespace nanwatch {

// What a persistent id of torch.save says about one storage.
struct StorageId {
  std::string key;
  const Dtype* dtype;  // Null for integers, and for an untyped storage.
  bool untyped;
  std::uint64_t element_bytes;
  std::uint64_t bytes;
};

// Empty for an id that is not a storage. Throws for a damaged one.
[[nodiscard]] std::optional<StorageId> storage_id(const PickleNode& persistent_id);

// The float tensors of a saved object, named by the keys and indices that lead to them, and the
// step that it records. `storages` has every key of the pickle's ids.
[[nodiscard]] FileLayout torch_layout(const Pickle& pickle,
                                      const std::map<std::string, Extent>& storages);

// The float type that a global such as torch.bfloat16 names; null for any other type.
[[nodiscard]] const Dtype* torch_dtype(const PickleNode& global);

}  // namespace nanwatch
