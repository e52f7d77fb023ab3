#include <doctest/doctest.h>
#include <fcntl.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "daemon/daemon.h"
#include "ingest/one_shot.h"
#include "render/verdict_json.h"
#include "serve/routes.h"
#include "store/database.h"
#include "store/schema.h"
#include "support/logs.h"
#include "support/replay.h"
#include "support/temp_dir.h"
#include "util/error.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using logs::Icefall;

// A network file system that misbehaves for the file log-1.
class FaultyFiles : public FileSystem {
 public:
  enum class Fault { kNone, kStale, kStaleSize, kNuls, kHang, kOutage };

  std::unique_ptr<OpenFile> open(const std::string& path) override {
    ++opens;
    auto file = FileSystem::open(path);
    if (!file || !path.ends_with("log-1")) return file;
    return std::make_unique<File>(*this, std::move(file));
  }
  bool is_network(const std::string& /*path*/) override { return true; }

  std::atomic<Fault> fault = Fault::kNone;
  std::atomic<int> injected = 0;
  std::atomic<int> opens = 0;

 private:
  struct File : OpenFile {
    File(FaultyFiles& owner, std::unique_ptr<OpenFile> opened)
        : files(owner), real(std::move(opened)) {}

    FileInfo info() override {
      FileInfo info = real->info();
      if (files.fault == Fault::kStaleSize) info.size = ++files.injected;
      return info;
    }

    std::size_t read_at(std::int64_t offset, std::span<char> buffer) override {
      const Fault now = files.fault;
      if (now == Fault::kStale && ++files.injected % 3 != 0) throw Error("{}", errno_text(ESTALE));
      if (now == Fault::kOutage) throw Error("{}", errno_text(EIO));
      if (now == Fault::kHang) ++files.injected;
      while (files.fault == Fault::kHang) std::this_thread::sleep_for(5ms);
      const std::size_t count = real->read_at(offset, buffer);
      if (now == Fault::kNuls && count > Follower::kTailBytes + 40 && ++files.injected % 3 != 0) {
        std::ranges::fill(buffer.subspan(count - 40, 40), '\0');
      }
      return count;
    }

    FaultyFiles& files;
    std::unique_ptr<OpenFile> real;
  };
};

using Fault = FaultyFiles::Fault;

struct Watch {
  void start() {
    daemon.emplace(settings);
    daemon->add_run(spec);
    thread = std::jthread([this] { daemon->run(); });
  }

  void stop() {
    files->fault = Fault::kNone;
    if (thread.joinable()) daemon->stop();
    thread = {};
    daemon.reset();
  }

  ~Watch() { stop(); }

  // The limit only ends a hung test.
  void until(const std::function<bool()>& holds) const {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!holds() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(5ms);
    }
    REQUIRE(holds());
  }

  [[nodiscard]] Verdict verdict() const { return *daemon->status()->runs[0].verdict; }
  [[nodiscard]] Health health() const { return daemon->status()->health; }

  void log(int rank, int from, int to) {
    dir.append(fmt::format("exp/log-{}", rank), Icefall{rank}.records(from, to, 150 - rank));
  }

  static std::string rows_of(const std::string& database) {
    return open_for_reading(database).ask(
        "SELECT group_concat(row, ';') FROM (SELECT printf('%d %d %d %s %s %s', attempt, rank, "
        "step, metric, value, kind) AS row FROM series ORDER BY 1)");
  }

  void check_as_if_undisturbed(int records) {
    until([&] { return verdict().total_records == records && health().unstored_records == 0; });
    stop_and_check_what_is_stored();
  }

  void stop_and_check_what_is_stored() {
    stop();
    FileSystem sound;
    const Verdict expected = read_to_end(spec, dir.path("expected.db"), sound);
    CHECK(expected.latest().status == Status::kDiverged);
    CHECK(verdict_json_text(read_stored(spec, settings.database), 1) ==
          verdict_json_text(expected, 1));
    CHECK(rows_of(settings.database) == rows_of(dir.path("expected.db")));
  }

  TempDir dir;
  std::shared_ptr<FaultyFiles> files = std::make_shared<FaultyFiles>();
  RunSpec spec{
      .name = "exp", .paths = {dir.path("exp")}, .parsers_and_rules = default_parsers_and_rules()};
  DaemonSettings settings{.database = dir.path("a.db"),
                          .poll_interval = 20ms,
                          .network_calls_per_second = 1e6,
                          .stuck_after = 200ms,
                          .files = files};
  std::optional<Daemon> daemon;
  std::jthread thread;
};

TEST_CASE("stale handles, stale sizes and unflushed NULs change nothing") {
  for (const Fault fault : {Fault::kStale, Fault::kStaleSize, Fault::kNuls}) {
    CAPTURE(fault);
    Watch watch;
    watch.files->fault = fault;
    watch.start();
    for (int from = 0; from < 200; from += 40) {
      for (const int rank : {0, 1}) watch.log(rank, from, from + 40);
      watch.until([&] { return watch.verdict().total_records == 2 * (from + 40); });
    }
    CHECK(watch.files->injected > 4);
    watch.check_as_if_undisturbed(400);
  }
}

TEST_CASE_FIXTURE(Watch, "a file that hangs is reported, and holds up no other") {
  for (const int rank : {0, 1}) log(rank, 0, 100);
  start();
  until([&] { return verdict().total_records == 200; });
  files->fault = Fault::kHang;
  until([&] { return health().stuck_files == std::vector{dir.path("exp/log-1")}; });
  for (const int rank : {0, 1}) log(rank, 100, 200);
  until([&] { return verdict().total_records == 300; });
  CHECK(verdict().latest().status == Status::kDiverged);
  const Routes routes{.status = [&] { return daemon->status(); }};
  const auto served = std::get<http::Response>(routes({.target = "/healthz"}));
  CHECK(served.status == 503);
  CHECK(served.body.find("exp/log-1 has not returned") != std::string::npos);
  files->fault = Fault::kNone;
  until([&] { return health().stuck_files.empty(); });
  check_as_if_undisturbed(400);
}

TEST_CASE_FIXTURE(Watch, "a database that is given up is deleted, and detection goes on") {
  for (const int rank : {0, 1}) log(rank, 0, 100);
  start();
  until([&] { return verdict().total_records == 200; });
  daemon->key_values().put("key", "value");
  daemon->give_up_database();
  for (const char* suffix : {"", "-wal", "-shm"})
    until([&] { return !std::filesystem::exists(settings.database + suffix); });
  for (const int rank : {0, 1}) log(rank, 100, 200);
  until([&] { return verdict().total_records == 400; });
  CHECK(verdict().latest().status == Status::kDiverged);
  CHECK(health().unstored_records == 0);
  CHECK(daemon->key_values().read("key").at("key") == "value");
  stop();
  CHECK_FALSE(std::filesystem::exists(settings.database));
}

// A folder with more logs than can be followed. Each is gone by the time it is opened.
class CrowdedFiles : public FileSystem {
 public:
  std::vector<Child> list(const std::string& /*folder*/) override {
    // All alike, so that only one has to be followed.
    return std::vector<Child>(kMaxLogFiles + 1, {"a.log", FileKind::kFile, 1});
  }
  std::unique_ptr<OpenFile> open(const std::string& /*path*/) override { return nullptr; }
};

TEST_CASE_FIXTURE(Watch, "a run with too many files makes the daemon unhealthy") {
  log(0, 0, 1);
  settings.database.clear();
  settings.files = std::make_shared<CrowdedFiles>();
  settings.poll_interval = 1h;
  settings.signal_deadline = 0s;
  start();
  until([&] { return !health().limits_reached.empty(); });
  const Routes routes{.status = [&] { return daemon->status(); }};
  CHECK(std::get<http::Response>(routes({.target = "/healthz"})).status == 503);
}

// Its database is locked, and has been for so long that rows were dropped to save memory.
struct FarBehind : Watch {
  FarBehind() {
    settings.unstored_bytes = 2000;
    for (const int rank : {0, 1}) log(rank, 0, 20);
    start();
    until([&] { return verdict().total_records == 40 && health().unstored_records == 0; });
    locker.emplace(settings.database, sqlite::Connection::Mode::kWrite);
    locker->execute("BEGIN EXCLUSIVE");
    for (const int rank : {0, 1}) log(rank, 20, 40);
    until([&] { return !health().storage_problem.empty(); });
    for (const int rank : {0, 1}) log(rank, 40, 400);
    until([&] { return verdict().latest().confirmed && health().unstored_records == 760; });
  }

  // Rows are dropped on a turn of the loop, and each failure shows that more have passed.
  void until_two_more_failures() {
    const std::int64_t failures = health().storage_failures;
    until([&] { return health().storage_failures >= failures + 2; });
  }

  std::optional<sqlite::Connection> locker;
};

TEST_CASE_FIXTURE(FarBehind, "rows that outgrow memory under a locked database are read again") {
  locker.reset();
  check_as_if_undisturbed(800);
}

TEST_CASE_FIXTURE(FarBehind, "reading rows again waits for the end of an outage") {
  until_two_more_failures();
  files->fault = Fault::kOutage;
  locker.reset();
  until([&] { return health().storage_problem.find("log-1 again") != std::string::npos; });
  files->fault = Fault::kNone;
  check_as_if_undisturbed(800);
}

TEST_CASE_FIXTURE(FarBehind, "the records of a log that is deleted meanwhile are counted as lost") {
  std::string pairs;
  for (int index = 0; index < 3 * kSlots; ++index) pairs += fmt::format(", m{}=1", index);
  for (int batch = 0; batch < 50; ++batch) {
    dir.append("exp/log-2",
               fmt::format("Epoch 1, batch {}, loss[loss=1{}], batch size: 4\n", batch, pairs));
  }
  until([&] { return health().unstored_records == 810; });
  until_two_more_failures();
  std::filesystem::remove(dir.path("exp/log-2"));
  locker.reset();
  until([&] { return health().unstored_records == 0; });
  CHECK(health().lost_records == 50);
}

TEST_CASE("a reader in the same process leaves the writer its locks") {
  const TempDir dir;
  FaultyFiles network;
  const std::string path = dir.path("a.db");
  Database database(path, network);
  const Fd probe(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  database.transaction([&] {
    (void)open_for_reading(path);
    // SQLite's RESERVED byte.
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0x40000001, .l_len = 1};
    REQUIRE(::fcntl(probe.get(), F_OFD_GETLK, &lock) == 0);
    CHECK(lock.l_type == F_WRLCK);
  });
}

TEST_CASE_FIXTURE(Watch, "the reported delay counts the logs of every run") {
  settings.network_calls_per_second = 100;
  for (int rank = 0; rank < 4; ++rank) log(rank, 0, 1);
  start();
  daemon->post([&] { daemon->add_run({"twin", spec.paths, false, spec.parsers_and_rules}); });
  until([&] { return health().poll_delay == 400ms; });
}

TEST_CASE_FIXTURE(Watch, "on a network file system there is no WAL, and calls keep to a budget") {
  settings.network_calls_per_second = 100;
  for (int rank = 0; rank < 30; ++rank) log(rank, 0, 1);
  const auto began = std::chrono::steady_clock::now();
  start();
  until([&] { return files->opens > 45; });
  const int calls = 5 * files->opens;
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - began;
  CHECK(calls <= 100 * passed.count() + 10);
  CHECK(health().poll_delay == 1500ms);
  CHECK(open_for_reading(settings.database).ask("PRAGMA journal_mode") == "delete");
}

TEST_CASE_FIXTURE(Watch, "among very many logs a busy one gathers lines, and none is left unread") {
  settings.files = std::make_shared<FileSystem>();
  settings.poll_interval = 1h;
  settings.stuck_after = settings.signal_deadline = 60s;  // The end waits for a slow read.
  settings.logs_before_gathering = 1;
  SUBCASE("its time comes") { settings.gather_for = 100ms; }
  SUBCASE("the daemon ends first") { settings.gather_for = 1h; }
  for (const int rank : {0, 1}) log(rank, 0, 1);
  start();
  until([&] { return daemon->status()->runs[0].caught_up; });
  for (int record = 1; record < 200; ++record) {
    for (const int rank : {0, 1}) log(rank, record, record + 1);
    std::this_thread::sleep_for(2ms);
  }
  if (settings.gather_for == 1h) {
    CHECK(verdict().total_records == 2);
    stop_and_check_what_is_stored();
  } else {
    check_as_if_undisturbed(400);
  }
}

TEST_CASE_FIXTURE(Watch, "retention drops an idle run's series and keeps its verdict") {
  for (const int rank : {0, 1}) log(rank, 0, 200);
  start();
  check_as_if_undisturbed(400);
  sqlite::Connection(settings.database, sqlite::Connection::Mode::kWrite)
      .execute("UPDATE runs SET updated = updated - 3 * 86400000");

  const RunSpec old =
      std::exchange(spec, {"new", {dir.path("new.log")}, false, spec.parsers_and_rules});
  dir.write("new.log", Icefall{}.records(0, 5));
  settings.retention = 48h;
  start();
  const auto stored = [&](std::string_view sql) {
    return open_for_reading(settings.database).ask(sql);
  };
  until([&] { return stored("SELECT group_concat(DISTINCT run) FROM series") == "new"; });
  stop();
  CHECK(read_stored(old, settings.database).latest().onset->position.step == 149);
  CHECK(stored("SELECT count(*) FROM ledger WHERE key = 'incidents/exp'") == "1");
}

}  // namespace
}  // namespace nanwatch
