#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace nanwatch {

// A fresh folder, removed with everything in it at the end of the test.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] std::string path(std::string_view name = {}) const;

  // Both make missing folders, keep the inode of an existing file, and return its path.
  std::string write(std::string_view name, std::string_view content) const;
  std::string append(std::string_view name, std::string_view content) const;

 private:
  std::string put(std::string_view name, std::string_view content, std::ios::openmode mode) const;

  std::filesystem::path root_;
};

}  // namespace nanwatch
