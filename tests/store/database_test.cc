#include "store/database.h"

#include <doctest/doctest.h>

#include <cmath>
#include <filesystem>

#include "support/temp_dir.h"

namespace nanwatch {
namespace {

struct NewDatabase {
  void store_run() {
    database->transaction([&] { database->write({"run"}, encode_snapshot({}), {}); });
  }

  TempDir dir;
  std::string path = dir.path("a.db");
  FileSystem files;
  std::optional<Database> database{std::in_place, path, files};
};

TEST_CASE_FIXTURE(NewDatabase,
                  "with many rows to come, commits reach the file and no WAL is left") {
  constexpr std::size_t kValueBytes = 1 << 20;
  database->transaction([&] { database->put("key", std::string(kValueBytes, 'x')); });
  REQUIRE(std::filesystem::file_size(path) < kValueBytes);
  database->begin_many_rows();
  for (int tries = 0; tries < 6000 && std::filesystem::file_size(path) < kValueBytes; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(std::filesystem::file_size(path) >= kValueBytes);
  database.reset();
  CHECK_FALSE(std::filesystem::exists(path + "-wal"));
  CHECK(open_for_reading(path).ask("SELECT length(value) FROM ledger") ==
        std::to_string(kValueBytes));
}

TEST_CASE_FIXTURE(NewDatabase, "only a database without a run to lose stops waiting for the disk") {
  database->begin_many_rows();
  CHECK(database->connection().ask("PRAGMA synchronous") == "0");
  store_run();
  database->end_many_rows();
  CHECK(database->connection().ask("PRAGMA synchronous") == "1");
  CHECK(std::filesystem::file_size(path + "-wal") == 0);
  database.emplace(path, files);
  database->begin_many_rows();
  CHECK(database->connection().ask("PRAGMA synchronous") == "1");
}

TEST_CASE_FIXTURE(NewDatabase, "a row gets its own key, whichever came before it or were deleted") {
  sqlite::Connection connection(path, sqlite::Connection::Mode::kWrite);
  RecordInserter inserter(connection);
  const auto insert = [&](const std::vector<std::int64_t>& keys) {
    std::vector<Rows::Row> lines(keys.size());
    std::vector<TableRow> rows;
    for (const std::int64_t key : keys) {
      lines[rows.size()].line = key;
      rows.push_back({.key = key, .row = &lines[rows.size()]});
    }
    inserter.insert(rows);
    return connection.ask(
        "SELECT group_concat(iif(key = line, key, 'misplaced'), ' ') FROM records");
  };
  CHECK(insert({1, 2, 3, 10, 11}) == "1 2 3 10 11");
  CHECK(insert({4, 5, 12, 13, 6, 14}) == "1 2 3 4 5 6 10 11 12 13 14");
  CHECK(insert({13, 14, 15, 15, 16}) == "1 2 3 4 5 6 10 11 12 13 14 15 16");
  connection.execute("DELETE FROM records WHERE key > 2");
  CHECK(insert({17, 18, 3}) == "1 2 3 17 18");
}

TEST_CASE_FIXTURE(NewDatabase, "what a row lacks is NULL, and a NaN is not") {
  sqlite::Connection connection(path, sqlite::Connection::Mode::kWrite);
  const Rows::Row bare{.line = 1};
  const Rows::Row full{.position = {1.5, 7}, .time = LogTime(Duration(9)), .line = 2};
  const std::vector<double> values = {std::nan(""), -HUGE_VAL, 0.25};
  std::vector<TableRow> rows = {{1, 4, &bare, std::span(values).last(1)}, {2, 5, &full, values}};
  RecordInserter inserter(connection);
  inserter.insert(rows);
  CHECK(connection.ask("SELECT group_concat(json_array(layout, epoch, step, time, line, v0, "
                       "v1 = -9e999, v2, v3)) FROM records") ==
        R"([4,null,null,null,1,0.25,null,null,null],[5,1.5,7,9,2,"nan",1,0.25,null])");
}

}  // namespace
}  // namespace nanwatch
