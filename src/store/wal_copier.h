#pragma once

#include <string>
#include <thread>

namespace nanwatch {

// While it exists, copies what has been committed from a database's WAL into the file itself. A
// writer that never pauses would otherwise spend a third of its time on that. It reports nothing:
// whatever it leaves undone, the writer does.
class WalCopier {
 public:
  explicit WalCopier(const std::string& database);

 private:
  std::jthread thread_;
};

}  // namespace nanwatch
