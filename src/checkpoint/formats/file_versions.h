#pragma once

#include <string>
#include <vector>

namespace nanwatch {

// The size and modification time of each file, to tell whether it has changed since. Empty for one
// that cannot be opened.
using FileVersions = std::vector<std::string>;
[[nodiscard]] FileVersions versions_of(const std::vector<std::string>& files);

}  // namespace nanwatch
