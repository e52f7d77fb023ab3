#pragma once

#include <string>
#include <thread>

namespace nanwatch {

// While it exists, copies what has been committed from a database's WAL into the file itself, and
// has that written to the disk. A writer that never pauses would otherwise spend a third of its
// time on these. It reports nothing: whatever it leaves undone, the writer does.
class WalCopier {
 public:
  // `synchronous` is the writer's pragma.
  WalCopier(const std::string& database, const std::string& synchronous);

 private:
  std::jthread thread_;
};

}  // namespace nanwatch
