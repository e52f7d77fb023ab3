#include "support/temp_dir.h"

#include <cstdlib>
#include <fstream>

#include "util/error.h"

namespace nanwatch {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "nanwatch-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw Error("mkdtemp: {}", errno_text());
  root_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TempDir::path(std::string_view name) const {
  return name.empty() ? root_ : root_ / name;
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  return put(name, content, std::ios::trunc);
}

std::string TempDir::append(std::string_view name, std::string_view content) const {
  return put(name, content, std::ios::app);
}

std::string TempDir::put(std::string_view name, std::string_view content,
                         std::ios::openmode mode) const {
  const std::filesystem::path file = root_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary | mode) << content;
  return file;
}

}  // namespace nanwatch
