#pragma once

#include <string>
#include <vector>

#include "checkpoint/formats/byte_source.h"

namespace nanwatch {

struct ZipMember {
  std::string name;
  Extent data;
};

// Where each member's data lies in `archive`, in file order, so that it can be read in place and
// in parallel. Reads only headers. Throws when the archive is damaged or unfinished.
[[nodiscard]] std::vector<ZipMember> list_zip(ByteSource& archive);

}  // namespace nanwatch
