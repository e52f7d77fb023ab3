#pragma once

#include <string>

namespace nanwatch {

// A database for one command, in a private folder under TMPDIR. It is removed with this object, or
// when a signal ends the command. A process may have one at a time.
class ScratchDatabase {
 public:
  ScratchDatabase();
  ScratchDatabase(const ScratchDatabase&) = delete;
  ScratchDatabase& operator=(const ScratchDatabase&) = delete;
  ~ScratchDatabase();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace nanwatch
