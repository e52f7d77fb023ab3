#include "ingest/one_shot.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "ingest/log_set.h"
#include "ingest/outcomes.h"
#include "ingest/run_memory.h"
#include "store/store.h"
#include "util/log.h"
#include "util/parallel.h"

namespace nanwatch {
namespace {

using Outcome = Chunk::Outcome;

constexpr std::size_t kChunkBytes = std::size_t{256} * 1024;
constexpr std::size_t kSharedChunkBytes = 2 << 20;  // Its decoder shares this out among threads.
constexpr std::size_t kBatchBytes = 3 << 20;
constexpr std::size_t kBatchesWaiting = 2;
constexpr std::uint64_t kBytesOfManyRows = 32 << 20;

// Rows that are committed together, each log's with the state that they lead up to.
struct Batch {
  std::vector<std::pair<Snapshot, Rows>> logs;
  std::size_t bytes = 0;
};

// One log's chunks, in order. With `ahead`, another thread, if one can be had, reads or unpacks the
// next one while the caller decodes this one. A chunk's bytes last until the next call.
class Chunks {
 public:
  Chunks(const LogFile& log, std::vector<char>& buffer, bool ahead)
      : log_(log), buffer_(buffer), ahead_(ahead) {}

  Chunk next() {
    Chunk chunk = next_.valid() ? next_.get() : log_.follower->read(log_.state.cursor, buffer_);
    if (ahead_ && chunk.outcome == Outcome::kRead && chunk.more) {
      in_use_.resize(buffer_.size());
      in_use_.swap(buffer_);
      next_ = std::async(std::launch::async | std::launch::deferred, &Follower::read, log_.follower,
                         chunk.cursor, std::span(buffer_));
    }
    return chunk;
  }

 private:
  const LogFile& log_;
  std::vector<char>& buffer_;
  bool ahead_;
  std::vector<char> in_use_;
  std::future<Chunk> next_;
};

class Reading {
 public:
  Reading(const RunSpec& spec, const std::string& database, FileSystem& files,
          const Progress& progress)
      : files_(files),
        progress_(progress),
        store_(database, files),
        run_(choose_run(store_.runs(), spec.name, spec.paths, spec.name_is_guess)),
        logs_(spec.parsers_and_rules, files,
              database.empty() ? LogSet::Keep::kSummaries : LogSet::Keep::kRowsToo,
              store_.load_logs(run_.name)) {}

  Verdict read(const Discovery& found) {
    // What was read before comes first, since it may have been renamed to a path that looks new.
    std::vector<LogFile*> known;
    for (LogFile& log : logs_.logs()) known.push_back(&log);
    read_all(known);
    std::vector<LogFile*> fresh = logs_.adopt(found.logs);
    std::ranges::move(logs_.adopt(rotated_), std::back_inserter(fresh));
    fresh.insert(fresh.end(), successors_.begin(), successors_.end());
    std::pair<std::uint64_t, LogFile*> largest;
    for (LogFile* log : fresh) {
      const auto info = log->pipe ? std::nullopt : files_.stat(log->path());
      if (!info) continue;
      if (logs_.claim(*log, info->device, info->inode) != nullptr)
        logs_.pass_over(*log, LogSet::Path::kKeep);
      const std::uint64_t size = log->follower ? info->size : 0;
      total_ += size;
      if (size > largest.first) largest = {size, log};
    }
    if (total_ > kBytesOfManyRows) store_.submit(&Database::begin_many_rows);
    // A log that outweighs the rest gets the threads to itself.
    const bool apart = largest.first > total_ / 3 * 2;
    if (apart) std::erase(fresh, largest.second);
    read_all(fresh);
    if (apart) read_all({largest.second});

    for (const LogFile& log : logs_.logs()) {
      if (log.named && !log.problem.empty() && log.state.cursor.decoded == 0 &&
          found.logs.size() == 1) {
        throw Error("cannot read {}: {}", log.path(), log.problem);
      }
    }
    Judgement judgement = logs_.judge(std::nullopt);
    judgement.verdict.run = run_.name;
    recall_other_runs(std::bind_front(&Store::read, &store_), judgement.verdict);
    if (store_.has_database()) save_outcomes(judgement.verdict, store_);
    submit(
        [run = run_, placements = std::make_shared<const std::vector<Placement>>(
                         std::move(judgement.placements))](Database& database) {
          database.transaction([&] { database.place(run, placements); });
          database.end_many_rows();
        },
        0);
    return std::move(judgement.verdict);
  }

 private:
  void read_all(const std::vector<LogFile*>& logs) {
    const auto read_some = [&](const NextIndex& next) {
      const bool shares = spare_threads() > (store_.has_database() ? 1 : 0);
      std::vector<char> buffer(shares ? kSharedChunkBytes : kChunkBytes);
      Batch batch;
      while (const auto index = next()) read_log(*logs[*index], buffer, batch);
      submit(batch);
    };
    if (!store_.has_database()) return in_parallel(logs.size(), read_some);
    // Storing is slower than reading, and quickest when one log's rows come after another's.
    std::size_t taken = 0;
    read_some([&] { return taken < logs.size() ? std::optional(taken++) : std::nullopt; });
  }

  void read_log(LogFile& log, std::vector<char>& buffer, Batch& batch) {
    if (!log.follower) return;
    // A pipe may have nothing more to give, and would hold up a refusal of its first chunk.
    Chunks chunks(log, buffer, buffer.size() == kSharedChunkBytes && !log.pipe);
    Chunk chunk;
    do {
      chunk = chunks.next();
      if (chunk.outcome != Outcome::kRead) continue;
      report(log, chunk);
      if (!log.feed(chunk, {})) {
        if (log.named) log.problem = LogFile::kNotALog;
        return;
      }
      // A snapshot grows with the log's ranks, so it is taken less often when there are many.
      if (log.rows.bytes() > kBatchBytes + log.state.summary.segments.size() * sizeof(Segment))
        add(batch, log, log.snapshot());
    } while (chunk.outcome == Outcome::kDoubtful ||
             (chunk.outcome == Outcome::kRead && chunk.more));

    if (chunk.outcome == Outcome::kRewritten) {
      const std::scoped_lock lock(mutex_);
      successors_.push_back(&logs_.succeed(log, chunk));
    } else if (chunk.outcome != Outcome::kRead && chunk.outcome != Outcome::kEnded) {
      log.problem = chunk.reason();
    }
    // A last line without its newline counts now, but is saved as unread: if the log grows, the
    // whole line replaces its row.
    std::optional<Snapshot> saved;
    if (store_.has_database() && !log.state.closed) saved = log.snapshot();
    log.finish({});
    const bool worth_keeping = log.state.cursor.decoded > 0 || log.state.summary.follows_truncation;
    if (store_.has_database() && log.unsaved && worth_keeping)
      add(batch, log, saved ? std::move(*saved) : log.snapshot());
    if (logs_.is_crowded()) log.pack();
  }

  void report(LogFile& log, const Chunk& chunk) {
    const std::scoped_lock lock(mutex_);
    (void)logs_.claim(log, chunk.device, chunk.inode);
    for (const std::string& path : chunk.rotated)
      rotated_.push_back({.path = path, .network = log.network});
    done_ += chunk.cursor.compressed ? std::max<std::int64_t>(0, log.unread - chunk.unread)
                                     : std::ssize(chunk.bytes);
    if (progress_) progress_(done_, total_);
  }

  void add(Batch& batch, LogFile& log, Snapshot state) {
    batch.bytes += log.rows.bytes() + state.bytes.room_taken();
    batch.logs.emplace_back(std::move(state), std::exchange(log.rows, {}));
    if (batch.bytes > kBatchBytes) submit(batch);
  }

  void submit(Batch& batch) {
    if (batch.logs.empty()) return;
    submit(
        [run = run_, shared = std::make_shared<Batch>(std::exchange(batch, {})),
         decoders = logs_.decoders()](Database& database) {
          database.transaction([&] {
            for (const auto& [state, rows] : shared->logs) database.write(run, state, rows);
          });
        },
        kBatchesWaiting);
  }

  void submit(Store::Job job, std::size_t waiting) {
    store_.submit(std::move(job));
    if (store_.wait(waiting, std::chrono::hours(24), Store::OnFailure::kGiveUp)) return;
    Health health;
    store_.report(health);
    throw Error("cannot store: {}\n  fix: make room, or leave out --db", health.storage_problem);
  }

  FileSystem& files_;
  const Progress& progress_;
  Store store_;
  StoredRun run_;
  LogSet logs_;
  std::mutex mutex_;  // Over the set's own state, and the rest.
  std::vector<LogFile*> successors_;
  std::vector<FoundLog> rotated_;
  std::uint64_t done_ = 0;
  std::uint64_t total_ = 0;
};

std::string choose_stored_run(sqlite::Connection& reader, const std::string& name,
                              const std::string& database) {
  std::vector<std::string> names;
  for (const StoredRun& run : stored_runs(reader)) names.push_back(run.name);
  if (names.empty()) throw Error("{} holds no run yet", database);
  if (name.empty() && names.size() == 1) return names.front();
  if (std::ranges::count(names, name) > 0) return name;
  throw Error("{} {}\n  fix: give --run one of {}", database,
              name.empty() ? "holds several runs" : fmt::format("has no run named '{}'", name),
              fmt::join(names, ", "));
}

Verdict stored_verdict(const RunSpec& spec, sqlite::Connection& reader, const std::string& name,
                       const std::map<std::string, std::string>& key_values) {
  FileSystem files;
  LogSet logs(spec.parsers_and_rules, files, LogSet::Keep::kSummaries, stored_logs(reader, name));
  for (LogFile& log : logs.logs()) log.finish({});
  Verdict verdict = logs.judge(std::nullopt).verdict;
  verdict.run = name;
  if (const auto saved = key_values.find(incidents_key(name)); saved != key_values.end()) {
    recall_stall(decode_incidents(saved->second), verdict);
  }
  recall_other_runs(
      [&](std::string_view prefix) {
        std::map<std::string, std::string> entries;
        for (auto entry = key_values.lower_bound(std::string(prefix));
             entry != key_values.end() && entry->first.starts_with(prefix); ++entry)
          entries.insert(*entry);
        return entries;
      },
      verdict);
  return verdict;
}

}  // namespace

void require_complete(const Discovery& found, bool has_logs) {
  if (!found.missing.empty()) throw Error("{}: no such file or folder", found.missing.front());
  if (found.over_limit) {
    throw Error("there are more than {} possible logs\n  fix: name the logs' own folder, or a glob",
                kMaxLogFiles);
  }
  if (!has_logs && !found.problems.empty()) throw Error("{}", found.problems.front());
  for (const std::string& problem : found.problems) log::warning("{}", problem);
}

Verdict read_to_end(const RunSpec& spec, const std::string& database, FileSystem& files,
                    const Progress& progress) {
  const Discovery found = discover_logs(spec, files);
  require_complete(found, !found.logs.empty());
  return Reading(spec, database, files, progress).read(found);
}

Verdict read_stored(const RunSpec& spec, const std::string& database) {
  sqlite::Connection reader = open_for_reading(database);
  reader.execute("BEGIN");  // One view of a database that a daemon may be writing.
  const std::string name = choose_stored_run(reader, spec.name, database);
  return stored_verdict(spec, reader, name, stored_key_values(reader));
}

std::vector<Verdict> read_all_stored(const RunSpec& spec, const std::string& database) {
  sqlite::Connection reader = open_for_reading(database);
  reader.execute("BEGIN");
  const auto key_values = stored_key_values(reader);
  std::vector<Verdict> verdicts;
  for (const StoredRun& run : stored_runs(reader))
    verdicts.push_back(stored_verdict(spec, reader, run.name, key_values));
  if (verdicts.empty()) throw Error("{} holds no run yet", database);
  return verdicts;
}

}  // namespace nanwatch
