#include "daemon/saver.h"

#include <utility>

#include "parse/log_parser.h"
#include "util/log.h"

namespace nanwatch {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} * 1024;
constexpr std::size_t kBatchBytes = 8 << 20;

struct Update {
  LogState state;
  Rows rows;
  bool rows_dropped = false;
};

std::int64_t rows_in(const LogState& state) {
  std::int64_t rows = 0;
  for (const Segment& segment : state.summary.segments) rows += segment.rows;
  return rows;
}

// Stores the rows between the log's saved state and `target` by reading them again. Row keys
// depend only on the bytes, so reading a little further does no harm. Returns how many rows the
// log no longer holds.
std::int64_t read_again(Database& database, const StoredRun& run, const LogState& target,
                        const Toolkit& toolkit, FileSystem& files) {
  std::vector<LogState> saved = stored_logs(database.connection(), run.name, target.number);
  LogState state = saved.empty() ? LogState{.number = target.number} : std::move(saved.front());
  state.cursor.path = target.cursor.path;
  state.cursor.inode = target.cursor.inode;
  state.summary.follows_truncation = target.summary.follows_truncation;
  LogFile log(std::move(state), toolkit,
              std::make_shared<Follower>(files, Follower::Medium::kLocal), true);
  ParseScratch scratch(toolkit.catalog());
  std::vector<char> buffer(kChunkBytes);
  const auto commit = [&] {
    database.transaction([&] { database.write(run, log.state, std::exchange(log.rows, {})); });
  };
  while (log.state.cursor.decoded < target.cursor.decoded && !target.rewritten) {
    const Cursor& cursor = log.state.cursor;
    const auto wanted =
        static_cast<std::size_t>(target.cursor.decoded - cursor.decoded) + cursor.tail_length;
    const Chunk chunk =
        log.follower->read(cursor, std::span(buffer).first(std::min(buffer.size(), wanted)));
    if (chunk.outcome != Chunk::Outcome::kRead || chunk.bytes.empty()) break;
    log.feed(chunk, scratch, {});
    if (log.rows.bytes() > kBatchBytes) commit();
  }
  LogState reached = log.state;
  if (rows_in(log.state) < rows_in(target)) log.finish(scratch, {});
  const std::int64_t lost = std::max<std::int64_t>(0, rows_in(target) - rows_in(log.state));
  log.state = std::move(reached);
  commit();
  return lost;
}

}  // namespace

Saver::Saver(Store& store, StoredRun run, LogSet& logs, std::shared_ptr<FileSystem> files)
    : store_(store), run_(std::move(run)), logs_(logs), files_(std::move(files)) {}

void Saver::save(const std::vector<Placement>& placements) {
  if (!store_.has_database()) return;
  auto updates = std::make_shared<std::vector<Update>>();
  std::int64_t records = std::exchange(dropped_, 0);
  for (LogFile& log : logs_.logs()) {
    if (!std::exchange(log.unsaved, false)) continue;
    records += std::ssize(log.rows.rows);
    updates->push_back(
        {log.state, std::exchange(log.rows, {}), std::exchange(log.rows_dropped, false)});
  }
  if (updates->empty() && placements == placements_) return;
  placements_ = placements;
  counts_->handed_over += records;
  store_.submit([updates, placements, records, run = run_, counts = counts_,
                 toolkit = logs_.toolkit(), files = files_](Database& database) {
    for (Update& update : *updates) {
      if (!update.rows_dropped) continue;
      const std::int64_t missing = read_again(database, run, update.state, *toolkit, *files);
      const std::int64_t lost = missing - std::ssize(update.rows.rows);
      update.rows_dropped = false;
      if (lost <= 0) continue;
      counts->lost += lost;
      log::warning("{} records of {} were gone before they could be stored", lost,
                   update.state.cursor.path);
    }
    database.transaction([&] {
      for (const Update& update : *updates) database.write(run, update.state, update.rows);
      database.place(run, placements);
    });
    counts->handed_over -= records;
  });
}

void Saver::drop_rows() {
  // What cannot be read again is given up only when nothing else is left to drop.
  for (const bool last_resort : {false, true}) {
    const std::int64_t before = dropped_;
    for (LogFile& log : logs_.logs()) {
      if (log.rows.rows.empty() || (log.state.closed && !last_resort)) continue;
      const auto count = std::ssize(std::exchange(log.rows, {}).rows);
      if (log.pipe) {
        counts_->lost += count;
      } else {
        dropped_ += count;
        log.rows_dropped = true;
      }
    }
    if (dropped_ > before) return;
  }
}

std::size_t Saver::bytes_held() const {
  std::size_t bytes = 0;
  for (const LogFile& log : logs_.logs()) bytes += log.rows.bytes();
  return bytes;
}

std::int64_t Saver::unstored_records() const {
  std::int64_t records = dropped_ + counts_->handed_over;
  for (const LogFile& log : logs_.logs()) records += std::ssize(log.rows.rows);
  return records;
}

}  // namespace nanwatch
