#include "store/schema.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <ranges>

#include "util/error.h"

namespace nanwatch {
namespace {

constexpr std::int64_t kApplicationId = 0x4E614E77;  // "NaNw"

constexpr std::string_view kTables = R"(
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  paths TEXT NOT NULL,        -- absolute, one a line
  updated INTEGER NOT NULL,   -- when a record was last stored, in ms since 1970 UTC
  pruned INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE logs (
  run_id INTEGER NOT NULL REFERENCES runs,
  number INTEGER NOT NULL,
  path TEXT NOT NULL,
  snapshot BLOB NOT NULL,     -- offset, parser state and summaries, as CBOR
  PRIMARY KEY (run_id, number)
);
CREATE TABLE segments (
  id INTEGER PRIMARY KEY,
  run_id INTEGER NOT NULL REFERENCES runs,
  log INTEGER NOT NULL,
  number INTEGER NOT NULL,
  rank INTEGER,
  attempt INTEGER,            -- NULL for a copy of another segment, or another format's lines
  after_epoch NUMERIC,        -- rows up to this position repeat another segment's
  after_step INTEGER,
  UNIQUE (run_id, log, number)
);
CREATE TABLE slots (
  layout INTEGER NOT NULL,
  slot INTEGER NOT NULL,
  metric TEXT NOT NULL,
  phase TEXT NOT NULL,        -- train or validation
  role TEXT NOT NULL,
  PRIMARY KEY (layout, slot)
) WITHOUT ROWID;
CREATE TABLE records (
  key INTEGER PRIMARY KEY,    -- segments.id << {bits} | sequence
  layout INTEGER NOT NULL,
  epoch NUMERIC,
  step INTEGER,
  time INTEGER,               -- the log's clock face, in ms since 1970
  line INTEGER NOT NULL,
  {columns}                   -- a number, Inf, -Inf, or the text 'nan'
);
CREATE TABLE ledger (key TEXT PRIMARY KEY, value TEXT NOT NULL);
)";

// One row for each value. {name} is the view's, and {more} any columns beyond those of `series`.
constexpr std::string_view kValuesView = R"(
CREATE VIEW {name} (run, attempt, rank, epoch, step, time, phase, metric, value, kind{more}) AS
SELECT run, attempt, rank, epoch, step,
       CASE WHEN time < 315569520000 THEN strftime('--%m-%dT%H:%M:%f', time / 1000.0, 'unixepoch')
            ELSE strftime('%Y-%m-%dT%H:%M:%f', time / 1000.0, 'unixepoch') END,
       phase, metric, nullif(v, 'nan'),
       CASE v WHEN 'nan' THEN 'nan' WHEN 9e999 THEN 'inf' WHEN -9e999 THEN '-inf' ELSE 'finite' END{more}
FROM (SELECT runs.name AS run, s.attempt, s.rank, r.epoch, r.step, r.time, slots.phase,
             slots.metric, CASE slots.slot {cases} END AS v{sources}
      FROM runs
      CROSS JOIN segments s ON s.run_id = runs.id
      CROSS JOIN records r ON r.key >= s.id << {bits} AND r.key < (s.id + 1) << {bits}
      CROSS JOIN slots ON slots.layout = r.layout
      WHERE s.attempt IS NOT NULL
        AND (coalesce(s.after_epoch, s.after_step) IS NULL
             OR (ifnull(r.epoch, -1), ifnull(r.step, -1))
                > (ifnull(s.after_epoch, -1), ifnull(s.after_step, -1))));
)";

// Each takes a database to the next schema, starting from 1, which is kTables. Readers do not
// upgrade, so they must cope with every schema.
constexpr std::array<std::string_view, kSchemaVersion - 1> kUpgrades = {R"(
CREATE TABLE snapshot_parts (
  run_id INTEGER NOT NULL REFERENCES runs,
  log INTEGER NOT NULL,
  hash INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (run_id, log, hash)
);
{readings}
CREATE VIEW attempts AS
SELECT json_extract(a.value, '$.run') AS run,
       json_extract(a.value, '$.attempt') AS attempt,
       json_extract(a.value, '$.status') AS status,
       json_extract(a.value, '$.ending') AS ending,
       json_extract(a.value, '$.last_finite.epoch') AS last_finite_epoch,
       json_extract(a.value, '$.last_finite.step') AS last_finite_step,
       json_extract(a.value, '$.onset.epoch') AS onset_epoch,
       json_extract(a.value, '$.onset.step') AS onset_step,
       json_extract(a.value, '$.onset.evidence') AS onset_evidence,
       nullif(json_extract(a.value, '$.onset.metric'), '') AS onset_metric,
       json_extract(a.value, '$.onset.file') AS onset_file,
       json_extract(a.value, '$.onset.line') AS onset_line,
       json_extract(a.value, '$.failure.kind') AS failure,
       json_extract(a.value, '$.failure.cure') AS failure_cure,
       json_extract(a.value, '$.failure.ranks') AS failure_ranks,
       json_extract(a.value, '$.failure.hosts') AS failure_hosts,
       json_extract(a.value, '$.failure.error') AS failure_error,
       json_extract(a.value, '$.failure.file') AS failure_file,
       json_extract(a.value, '$.failure.line') AS failure_line,
       (SELECT json_extract(scan.value, '$.resume_from') FROM ledger scan
        WHERE scan.key = 'resume/' || json_extract(a.value, '$.run')
          AND json_extract(scan.value, '$.question')
              LIKE 'attempt ' || json_extract(a.value, '$.attempt') || ',%'
          AND (json_extract(a.value, '$.status') = 'diverged'
               OR json_extract(a.value, '$.failure') IS NOT NULL)) AS resume_from
FROM ledger a WHERE a.key > 'attempt/' AND a.key < 'attempt0';
)"};

std::string values_view(std::string_view name, std::string_view more, std::string_view sources) {
  std::string cases;
  for (int slot = 0; slot < kSlots; ++slot) cases += fmt::format(" WHEN {0} THEN r.v{0}", slot);
  return fmt::format(fmt::runtime(kValuesView), fmt::arg("name", name), fmt::arg("more", more),
                     fmt::arg("sources", sources), fmt::arg("bits", kSequenceBits),
                     fmt::arg("cases", cases));
}

std::string upgrades_from(std::int64_t version) {
  const std::string readings = values_view(
      "readings", ", role, file, line",
      ", slots.role, r.line,\n"
      "             (SELECT path FROM logs WHERE run_id = s.run_id AND number = s.log) AS file");
  std::string sql;
  for (const std::string_view step :
       kUpgrades | std::views::drop(std::max<std::int64_t>(version, 1) - 1))
    sql += fmt::format(fmt::runtime(step), fmt::arg("readings", readings));
  return sql + fmt::format("PRAGMA user_version = {};", kSchemaVersion);
}

void check_identity(std::int64_t application, std::int64_t version, const std::string& path) {
  if (application != kApplicationId) {
    throw Error(
        "{} is not a nanwatch database, and was left untouched\n  fix: give --db a new name", path);
  }
  if (version > kSchemaVersion) {
    throw Error(
        "{} was written by a newer nanwatch (schema {}, this one knows {}), and was left "
        "untouched\n  fix: upgrade nanwatch, or give --db a new name",
        path, version, kSchemaVersion);
  }
}

void check_identity(sqlite::Connection& database, const std::string& path) {
  check_identity(std::stoll(database.ask("PRAGMA application_id")),
                 std::stoll(database.ask("PRAGMA user_version")), path);
}

// https://www.sqlite.org/fileformat.html#the_database_header
class Header {
 public:
  explicit Header(sqlite::Connection& database) { database.read_start(bytes_); }

  [[nodiscard]] std::int64_t application() const { return word(68); }
  [[nodiscard]] std::int64_t version() const { return word(60); }
  [[nodiscard]] bool uses_wal() const { return bytes_[18] == 2; }

  // Choosing auto_vacuum is a transaction of its own, and has to come before the one that marks the
  // file as ours. This is all that it leaves: one page, and no table ever made.
  [[nodiscard]] bool is_first_page_only() const {
    const std::int64_t pages = word(28);
    const std::int64_t schema_changes = word(40);
    const std::int64_t incremental_vacuum = word(64);
    return pages == 1 && schema_changes == 0 && incremental_vacuum == 1 && application() == 0 &&
           version() == 0 && !uses_wal();
  }

 private:
  [[nodiscard]] std::int64_t word(std::size_t at) const {
    return std::int64_t{bytes_[at]} << 24 | bytes_[at + 1] << 16 | bytes_[at + 2] << 8 |
           bytes_[at + 3];
  }

  std::array<unsigned char, 72> bytes_{};
};

// A query of a foreign database could roll back its journal or add WAL files, so the header is read
// first.
Header check_header(sqlite::Connection& database, const std::string& path) {
  std::error_code unknown;
  const bool empty = std::filesystem::file_size(path, unknown) == 0;
  const Header header(database);
  if (!empty && !header.is_first_page_only())
    check_identity(header.application(), header.version(), path);
  return header;
}

bool has_tables(sqlite::Connection& database) {
  return database.ask("SELECT count(*) FROM sqlite_master") != "0";
}

bool may_make_wal_files(const std::filesystem::path& database) {
  return ::access(database.c_str(), W_OK) == 0 &&
         ::access(database.parent_path().c_str(), W_OK) == 0;
}

}  // namespace

sqlite::Connection open_for_reading(const std::string& path) {
  if (::access(path.c_str(), R_OK) != 0)
    throw Error("cannot open the database {}: {}", path, errno_text());
  sqlite::Connection database(path, sqlite::Connection::Mode::kRead);
  if (check_header(database, path).uses_wal()) {
    if (::access((database.path() + "-wal").c_str(), F_OK) == 0) {
      database.keep_wal_files();
    } else if (!may_make_wal_files(database.path())) {
      // With no -wal file, nobody has it open and everything is in the file itself.
      database = sqlite::Connection(path, sqlite::Connection::Mode::kReadUnlocked);
    }
  }
  if (!has_tables(database)) throw Error("{} holds no run yet", path);
  check_identity(database, path);
  return database;
}

void prepare_schema(sqlite::Connection& database, const std::string& path) {
  check_header(database, path);
  if (has_tables(database)) {
    check_identity(database, path);
    const std::int64_t version = std::stoll(database.ask("PRAGMA user_version"));
    if (version < kSchemaVersion)
      database.execute("BEGIN IMMEDIATE;" + upgrades_from(version) + "COMMIT;");
    return;
  }
  std::string columns;
  for (int slot = 0; slot < kSlots; ++slot)
    columns += fmt::format("{}v{} REAL", slot == 0 ? "" : ", ", slot);
  database.execute(
      fmt::format("PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE; PRAGMA application_id = {}; "
                  "{} {} {} COMMIT;",
                  kApplicationId,
                  fmt::format(fmt::runtime(kTables), fmt::arg("bits", kSequenceBits),
                              fmt::arg("columns", columns)),
                  values_view("series", "", ""), upgrades_from(1)));
}

}  // namespace nanwatch
