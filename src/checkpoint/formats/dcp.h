#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "checkpoint/formats/layout.h"

// A torch.distributed.checkpoint folder. Both readers throw as those in layout.h do.
namespace nanwatch {

// What `.metadata` alone says.
struct DcpMetadata {
  // A value that is no tensor itself but may hold some. The default planner writes it with
  // torch.save.
  struct Object {
    std::string name;
    Extent extent;
  };

  FileLayout layout;                                   // Every piece is `archived`.
  std::vector<std::string> keys;                       // The flat name of each tensor in `layout`.
  std::map<std::string, std::vector<Object>> objects;  // By file.
  std::vector<std::string> unreadable_objects;         // Encoded, or in no file.
};
[[nodiscard]] DcpMetadata read_dcp_metadata(ByteSource& file);

// Also looks into the data files in `folder`: for the tensors inside objects, and for the place of
// those that were serialised as safetensors.
[[nodiscard]] FileLayout read_dcp(ByteSource& metadata, const std::filesystem::path& folder);

}  // namespace nanwatch
