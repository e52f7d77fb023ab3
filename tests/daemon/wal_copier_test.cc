#include "store/wal_copier.h"

#include <doctest/doctest.h>

#include <filesystem>

#include "store/database.h"
#include "support/temp_dir.h"

namespace nanwatch {
namespace {

TEST_CASE("commits reach the file while a copier runs, and it leaves no WAL behind") {
  constexpr std::size_t kValueBytes = 1 << 20;
  const TempDir dir;
  const std::string path = dir.path("a.db");
  {
    FileSystem files;
    Database database(path, files);
    database.transaction([&] { database.put("key", std::string(kValueBytes, 'x')); });
    REQUIRE(std::filesystem::file_size(path) < kValueBytes);
    const WalCopier copier(path);
    for (int tries = 0; tries < 6000 && std::filesystem::file_size(path) < kValueBytes; ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(std::filesystem::file_size(path) >= kValueBytes);
  }
  CHECK_FALSE(std::filesystem::exists(path + "-wal"));
  CHECK(open_for_reading(path).ask("SELECT length(value) FROM ledger") ==
        std::to_string(kValueBytes));
}

}  // namespace
}  // namespace nanwatch
