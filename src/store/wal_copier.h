#pragma once

#include <string>
#include <thread>

#include "util/fd.h"

namespace nanwatch {

// While it exists, copies what has been committed from a database's WAL into the file itself, and
// has that written to the disk. A writer that never pauses would otherwise spend a third of its
// time on these. It reports nothing: whatever it leaves undone, the writer does.
class WalCopier {
 public:
  // `file` is the database's, and must outlast it. `synchronous` is the writer's pragma.
  WalCopier(const std::string& database, const Fd& file, const std::string& synchronous);

 private:
  std::jthread thread_;
};

}  // namespace nanwatch
