#include "store/wal_copier.h"

#include <sqlite3.h>

#include <chrono>

#include "store/sqlite.h"
#include "store/store.h"

namespace nanwatch {

WalCopier::WalCopier(const std::string& database, const std::string& synchronous)
    : thread_([connection = sqlite::Connection(database, sqlite::Connection::Mode::kWrite),
               sql = synchronous +
                     "; PRAGMA wal_checkpoint(PASSIVE)"](const std::stop_token& stop) mutable {
        survive_file_size_limit();
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
          sqlite3_exec(connection.handle(), sql.c_str(), nullptr, nullptr, nullptr);
          connection.try_to_sync();
        }
      }) {}

}  // namespace nanwatch
