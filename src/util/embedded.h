#pragma once

#include <span>
#include <string_view>

namespace nanwatch {

// A file compiled into the binary by nanwatch_embed() in src/CMakeLists.txt.
struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

}  // namespace nanwatch
