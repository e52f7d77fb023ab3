#include "daemon/saver.h"

#include <chrono>
#include <utility>

#include "util/log.h"

namespace nanwatch {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} * 1024;
constexpr std::size_t kBatchBytes = 8 << 20;
constexpr std::size_t kSnapshotBytesInACommit = 8 << 20;
// No run's rows are stored meanwhile, so a log that stays unreadable is given up.
constexpr auto kPatienceWithReads = std::chrono::minutes(10);

struct Update {
  Snapshot state;
  Rows rows;
  std::int64_t dropped = 0;  // Records before `rows` that have not been read again yet.
  bool network = false;
  ReadTime time;
  std::optional<std::chrono::steady_clock::time_point> first_failure;
};

// Stores the dropped records, as far as the log still holds them. Row keys depend only on the
// bytes, so reading a little further does no harm. Throws while a failed read may yet pass.
void read_again(Database& database, const StoredRun& run, Update& update,
                const RunDecoders& decoders, FileSystem& files) {
  const LogState target = decode_snapshot(update.state.bytes.whole());
  std::vector<LogState> saved = stored_logs(database.connection(), run.name, target.number);
  LogState state = saved.empty() ? LogState{.number = target.number} : std::move(saved.front());
  state.cursor.path = target.cursor.path;
  state.cursor.inode = target.cursor.inode;
  state.summary.follows_truncation = target.summary.follows_truncation;
  const auto medium = update.network ? Follower::Medium::kNetwork : Follower::Medium::kLocal;
  LogFile log(std::move(state), decoders, std::make_shared<Follower>(files, medium), true);
  std::vector<char> buffer(kChunkBytes);
  const auto commit = [&](const Snapshot& reached) {
    database.transaction([&] { database.write(run, reached, log.rows); });
    update.dropped -= std::ssize(std::exchange(log.rows, {}).rows);
  };
  while (log.state.cursor.decoded < target.cursor.decoded && !target.rewritten) {
    const Cursor& cursor = log.state.cursor;
    const auto wanted =
        static_cast<std::size_t>(target.cursor.decoded - cursor.decoded) + cursor.tail_length;
    const Chunk chunk =
        log.follower->read(cursor, std::span(buffer).first(std::min(buffer.size(), wanted)));
    if (chunk.outcome == Chunk::Outcome::kDoubtful) continue;
    if (chunk.outcome == Chunk::Outcome::kFailed) {
      const auto now = std::chrono::steady_clock::now();
      update.first_failure = update.first_failure.value_or(now);
      if (now < *update.first_failure + kPatienceWithReads) {
        commit(log.snapshot());
        throw Error("cannot read {} again: {}", log.path(), chunk.reason());
      }
    }
    if (chunk.outcome != Chunk::Outcome::kRead || chunk.bytes.empty() ||
        !log.feed(chunk, update.time))
      break;
    if (log.rows.bytes() > kBatchBytes) commit(log.snapshot());
  }
  const Snapshot reached = log.snapshot();
  // Short of the target, the last line is only the start of one.
  if (log.state.cursor.decoded >= target.cursor.decoded &&
      std::ssize(log.rows.rows) < update.dropped)
    log.finish(update.time);
  commit(reached);
}

}  // namespace

Saver::Saver(Store& store, StoredRun run, LogSet& logs, std::shared_ptr<FileSystem> files)
    : store_(store), run_(std::move(run)), logs_(logs), files_(std::move(files)) {}

bool Saver::save(const Placements& placements) {
  if (!store_.has_database()) return false;
  auto updates = std::make_shared<std::vector<Update>>();
  std::deque<LogFile>& logs = logs_.logs();
  std::int64_t records = 0;
  std::size_t bytes = 0;
  std::size_t left = logs.size();
  for (; left > 0 && bytes < kSnapshotBytesInACommit; --left) {
    LogFile& log = logs[next_log_++ % logs.size()];
    if (!std::exchange(log.unsaved, false)) continue;
    records += std::ssize(log.rows.rows) + log.dropped;
    dropped_ -= log.dropped;
    updates->push_back({log.snapshot(), std::exchange(log.rows, {}), std::exchange(log.dropped, 0),
                        log.network, log.last_read});
    bytes += updates->back().state.bytes.room_taken();
  }
  if (left == 0) next_log_ = 0;
  if (updates->empty() && placements == placements_) return false;
  placements_ = placements;
  counts_->handed_over += records;
  store_.submit([updates, placements, records, run = run_, counts = counts_,
                 decoders = logs_.decoders(), files = files_](Database& database) {
    for (Update& update : *updates) {
      if (update.dropped <= 0) continue;
      read_again(database, run, update, *decoders, *files);
      const std::int64_t lost = std::exchange(update.dropped, 0);
      if (lost <= 0) continue;
      counts->lost += lost;
      log::warning("{} records of {} were gone before they could be stored", lost,
                   update.state.path);
    }
    database.transaction([&] {
      for (const Update& update : *updates) database.write(run, update.state, update.rows);
      database.place(run, placements);
    });
    counts->handed_over -= records;
  });
  return left > 0;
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
        log.dropped += count;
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
  if (!store_.has_database()) return 0;
  std::int64_t records = dropped_ + counts_->handed_over;
  for (const LogFile& log : logs_.logs()) records += std::ssize(log.rows.rows);
  return records;
}

}  // namespace nanwatch
