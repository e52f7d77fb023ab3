#include "store/store.h"

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <filesystem>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "util/log.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kRetryAfter = 500ms;
constexpr auto kStuckAfter = 60s;
constexpr auto kTimeToClose = 3s;

}  // namespace

void survive_file_size_limit() {
  sigset_t too_large;
  sigemptyset(&too_large);
  sigaddset(&too_large, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &too_large, nullptr);
}

struct Store::Shared {
  using Changes = std::map<std::string, std::optional<std::string>>;

  void work() {
    survive_file_size_limit();
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return stopping || !jobs.empty() || !changes.empty(); });
      if (stopping) break;
      Changes saving = std::exchange(changes, {});
      const Job* job = jobs.empty() ? nullptr : &jobs.front();
      busy_since = Clock::now();
      lock.unlock();
      const std::string failure = attempt(saving, job);
      lock.lock();
      if (failure.empty() && job != nullptr)
        last_job_time = std::chrono::ceil<Duration>(Clock::now() - *busy_since);
      busy_since.reset();
      changes.merge(saving);
      if (failure.empty() && job != nullptr) jobs.pop_front();
      if (failure != problem && !failure.empty())
        log::warning("cannot store, and will keep trying: {}", failure);
      if (failure.empty() && !problem.empty()) log::info("the database works again");
      problem = failure;
      failures += failure.empty() ? 0 : 1;
      changed.notify_all();
      if (!failure.empty()) changed.wait_for(lock, kRetryAfter, [this] { return stopping; });
    }
    lock.unlock();
    // Before closing, which would otherwise copy the WAL into a file on a disk with no room.
    if (deleted) remove_files();
    database.reset();
    lock.lock();
    jobs.clear();
    changes.clear();
    closed = true;
    changed.notify_all();
  }

  void remove_files() const {
    for (const char* suffix : {"", "-wal", "-shm", "-journal"}) {
      std::error_code failure;
      std::filesystem::remove(path + suffix, failure);
      if (failure) log::warning("cannot delete {}{}: {}", path, suffix, failure.message());
    }
  }

  // Empties `saving` once it is committed.
  std::string attempt(Changes& saving, const Job* job) {
    try {
      if (!saving.empty()) {
        database->transaction([&] {
          for (const auto& [key, value] : saving) database->put(key, value);
        });
        saving.clear();
      }
      if (job != nullptr) (*job)(*database);
      return "";
    } catch (const Error& failure) {
      return failure.what();
    }
  }

  std::string path;
  std::vector<StoredRun> runs;
  std::set<std::string> run_names;
  std::unique_ptr<Database> database;  // The thread's alone.
  std::thread thread;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Job> jobs;
  std::map<std::string, std::string> key_values;
  Changes changes;
  std::optional<Clock::time_point> busy_since;
  Duration last_job_time{};
  std::string problem;
  std::int64_t failures = 0;
  bool stopping = false;
  bool closed = false;
  std::atomic<bool> deleted = false;
};

Store::Store(const std::string& path, FileSystem& files) : shared_(std::make_shared<Shared>()) {
  if (path.empty()) return;
  shared_->path = path;
  shared_->database = std::make_unique<Database>(path, files);
  shared_->runs = stored_runs(shared_->database->connection());
  for (const StoredRun& run : shared_->runs) shared_->run_names.insert(run.name);
  shared_->key_values = stored_key_values(shared_->database->connection());
  shared_->thread = std::thread([shared = shared_] { shared->work(); });
}

Store::~Store() {
  if (!shared_->thread.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
  const bool closed =
      shared_->changed.wait_for(lock, kTimeToClose, [this] { return shared_->closed; });
  lock.unlock();
  // A write to a dead file server never returns, and must not keep the process alive.
  if (closed) {
    shared_->thread.join();
  } else {
    shared_->thread.detach();
  }
}

bool Store::has_database() const { return !shared_->path.empty() && !shared_->deleted; }

void Store::delete_database() {
  if (!has_database()) return;
  log::warning("deleting {} to leave its room to the job; detection and alerts go on",
               shared_->path);
  const std::scoped_lock lock(shared_->mutex);
  shared_->deleted = true;
  shared_->stopping = true;
  shared_->changed.notify_all();
}

const std::vector<StoredRun>& Store::runs() const { return shared_->runs; }

std::vector<LogState> Store::load_logs(const std::string& run) const {
  if (!has_database() || !shared_->run_names.contains(run)) return {};
  sqlite::Connection reader(shared_->path, sqlite::Connection::Mode::kRead);
  return stored_logs(reader, run);
}

void Store::submit(Job job) {
  if (!has_database()) return;
  const std::scoped_lock lock(shared_->mutex);
  shared_->jobs.push_back(std::move(job));
  shared_->changed.notify_all();
}

std::size_t Store::jobs_waiting() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->jobs.size();
}

Duration Store::last_job_time() const {
  const std::scoped_lock lock(shared_->mutex);
  return shared_->last_job_time;
}

bool Store::wait(std::size_t jobs, Duration patience, OnFailure on_failure) {
  Shared& shared = *shared_;
  std::unique_lock lock(shared.mutex);
  const auto done = [&] {
    return shared.deleted || (shared.jobs.size() <= jobs &&
                              (jobs > 0 || (shared.changes.empty() && !shared.busy_since)));
  };
  shared.changed.wait_for(lock, patience, [&] {
    return done() || (on_failure == OnFailure::kGiveUp && !shared.problem.empty());
  });
  return done();
}

void Store::report(Health& health) const {
  const std::scoped_lock lock(shared_->mutex);
  health.storage_problem = shared_->deleted ? "" : shared_->problem;
  health.storage_failures = shared_->failures;
  if (health.storage_problem.empty() && shared_->busy_since &&
      Clock::now() - *shared_->busy_since > kStuckAfter) {
    health.storage_problem = shared_->path + ": a write has not finished for over a minute";
  }
}

std::map<std::string, std::string> Store::read(std::string_view prefix) const {
  const std::scoped_lock lock(shared_->mutex);
  std::map<std::string, std::string> entries;
  for (auto entry = shared_->key_values.lower_bound(std::string(prefix));
       entry != shared_->key_values.end() && entry->first.starts_with(prefix); ++entry) {
    entries.insert(*entry);
  }
  return entries;
}

void Store::put(std::string key, std::string value) {
  const std::scoped_lock lock(shared_->mutex);
  if (has_database()) shared_->changes[key] = value;
  shared_->key_values[std::move(key)] = std::move(value);
  shared_->changed.notify_all();
}

void Store::erase(const std::string& key) {
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->key_values.erase(key) > 0 && has_database()) shared_->changes[key] = std::nullopt;
  shared_->changed.notify_all();
}

}  // namespace nanwatch
